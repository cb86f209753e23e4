//! The tasks that convert together: one, or the many of an MPI job.
//!
//! A conversion alternates between work that each task does alone and decisions that the first task, the
//! leader, makes for all. Every outcome of such work goes into the next decision, failures included. That
//! is why one task's failure ends all of them, and why none is left waiting.

use anyhow::{Result, anyhow};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::otf2::Collective;

/// Moves bytes between the leader and the other tasks. All tasks make each call, in the same order.
pub(crate) trait Transport: Collective {
    /// The leader gets every task's message, and the others nothing.
    fn gather(&self, message: Vec<u8>) -> Vec<Vec<u8>>;
    /// The leader passes a message for every task, and the others none.
    fn scatter(&self, messages: Vec<Vec<u8>>) -> Vec<u8>;
}

/// The default is this process alone.
#[derive(Default)]
pub struct Team(pub(crate) Option<Box<dyn Transport>>);

type Outcome<T> = Result<T, String>;

impl Team {
    /// Whether this is the task that gets the report and should speak to the user.
    pub fn is_leader(&self) -> bool {
        self.index() == 0
    }

    /// Gives every task the objection of the first that has one. All tasks must call this.
    pub fn first_objection(&self, own: Option<String>) -> Option<String> {
        self.agree(own.map_or(Ok(()), |objection| Err(anyhow!(objection))))
            .err()
            .map(|error| error.to_string())
    }

    /// Runs `decide` on the leader with what each task contributes, and gives each task its answer.
    pub(crate) fn decide<C, A>(
        &self,
        contribution: Result<C>,
        decide: impl FnOnce(Vec<C>) -> Result<Vec<A>>,
    ) -> Result<A>
    where
        C: Serialize + DeserializeOwned,
        A: Serialize + DeserializeOwned,
    {
        let Some(transport) = &self.0 else { return Ok(decide(vec![contribution?])?.swap_remove(0)) };
        let received = transport.gather(pack(contribution.map_err(|error| format!("{error:#}"))));
        let mut answers = Vec::new();
        if self.is_leader() {
            answers = match received.into_iter().map(unpack).collect::<Result<_>>().and_then(decide) {
                Ok(answers) => answers.into_iter().map(|answer| pack(Ok(answer))).collect(),
                Err(error) => vec![pack::<A>(Err(format!("{error:#}"))); self.size()],
            };
        }
        unpack(transport.scatter(answers))
    }

    /// As [`Self::decide`], with one answer for all.
    pub(crate) fn decide_for_all<C, A>(
        &self,
        contribution: Result<C>,
        decide: impl FnOnce(Vec<C>) -> Result<A>,
    ) -> Result<A>
    where
        C: Serialize + DeserializeOwned,
        A: Serialize + DeserializeOwned + Clone,
    {
        self.decide(contribution, |all| Ok(vec![decide(all)?; self.size()]))
    }

    /// Fails on all tasks if it failed on any.
    pub(crate) fn agree<T>(&self, outcome: Result<T>) -> Result<T> {
        let mut own = None;
        self.decide_for_all(outcome.map(|value| own = Some(value)), |_| Ok(()))?;
        Ok(own.expect("no task failed"))
    }
}

fn pack<T: Serialize>(outcome: Outcome<T>) -> Vec<u8> {
    postcard::to_stdvec(&outcome).expect("messages hold only sequences of known length")
}

fn unpack<T: DeserializeOwned>(message: Vec<u8>) -> Result<T> {
    postcard::from_bytes::<Outcome<T>>(&message)?.map_err(|error| anyhow!(error))
}

impl Collective for Team {
    fn index(&self) -> usize {
        self.0.as_ref().map_or(0, |transport| transport.index())
    }

    fn size(&self) -> usize {
        self.0.as_ref().map_or(1, |transport| transport.size())
    }

    fn broadcast(&self, bytes: &mut [u8]) {
        if let Some(transport) = &self.0 {
            transport.broadcast(bytes);
        }
    }
}
