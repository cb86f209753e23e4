//! The tasks (running copies of the converter) that convert together: one, or the many of an MPI job.
//!
//! A conversion alternates between work that each task does alone and decisions that the first task, the
//! leader, makes for all. Every outcome of such work goes into the next decision, failures included. That
//! is why one task's failure ends all of them, and why none is left waiting.

use anyhow::{Result, anyhow};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::support::error::{Error, ErrorKind, OrKind};

/// Moves bytes between the leader and the other tasks. All tasks make each call, in the same order.
pub(crate) trait Transport {
    fn index(&self) -> usize;
    fn size(&self) -> usize;
    /// The leader gets every task's message, and the others nothing.
    fn gather(&self, message: Vec<u8>) -> Vec<Vec<u8>>;
    /// The leader passes a message for every task, and the others none.
    fn scatter(&self, messages: Vec<Vec<u8>>) -> Vec<u8>;
}

/// The tasks that convert together. By default, this process is the only one.
#[derive(Default)]
pub struct Team(pub(crate) Option<Box<dyn Transport>>);

type Message<T> = Result<T, Error>;
/// Takes a question for each task, and returns their answers.
pub(crate) type Ask<'a, Q, A> = dyn FnMut(Vec<Q>) -> Result<Vec<A>> + 'a;

/// What only the leader has. It can be reached only inside a decision, so no task can act on it alone.
#[derive(Clone, Copy)]
pub(crate) struct LeaderOnly<T>(Option<T>);

impl<T> LeaderOnly<T> {
    /// Returns `None` on the other tasks.
    pub fn into_inner(self) -> Option<T> {
        self.0
    }

    pub fn as_ref(&self) -> LeaderOnly<&T> {
        LeaderOnly(self.0.as_ref())
    }

    pub fn as_mut(&mut self) -> LeaderOnly<&mut T> {
        LeaderOnly(self.0.as_mut())
    }

    pub fn and<U>(self, other: LeaderOnly<U>) -> LeaderOnly<(T, U)> {
        LeaderOnly(self.0.zip(other.0))
    }
}

impl<T, U> LeaderOnly<(T, U)> {
    pub fn unzip(self) -> (LeaderOnly<T>, LeaderOnly<U>) {
        let (first, second) = self.0.unzip();
        (LeaderOnly(first), LeaderOnly(second))
    }
}

impl Team {
    /// Whether this is the task that gets the report and should speak to the user.
    pub fn is_leader(&self) -> bool {
        self.index() == 0
    }

    /// Gives every task the error of the first that has one. All tasks must call this.
    pub fn first_error(&self, error: Option<String>) -> Option<String> {
        self.agree(error.map_or(Ok(()), |error| Err(anyhow!(error)))).err().map(|error| error.to_string())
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
        let received = transport.gather(pack(contribution.or_kind(ErrorKind::Internal)));
        let mut answers = Vec::new();
        if self.is_leader() {
            answers = match received.into_iter().map(unpack).collect::<Result<_>>().and_then(decide) {
                Ok(answers) => answers.into_iter().map(|answer| pack(Ok(answer))).collect(),
                Err(error) => vec![pack::<A>(Err(Error::of(&error, ErrorKind::Internal))); self.size()],
            };
        }
        unpack(transport.scatter(answers))
    }

    /// Works like [`Self::decide`], with one answer for all.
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

    /// Works like [`Self::decide`], for a decision that takes what the leader had and leaves it something new.
    pub(crate) fn lead<S, T, C, A>(
        &self,
        state: LeaderOnly<S>,
        contribution: Result<C>,
        decide: impl FnOnce(S, Vec<C>) -> Result<(T, Vec<A>)>,
    ) -> Result<(LeaderOnly<T>, A)>
    where
        C: Serialize + DeserializeOwned,
        A: Serialize + DeserializeOwned,
    {
        let mut kept = None;
        let answer = self.decide(contribution, |all| {
            let (new_state, answers) = decide(state.0.expect("decisions are made on the leader"), all)?;
            kept = Some(new_state);
            Ok(answers)
        })?;
        Ok((LeaderOnly(kept), answer))
    }

    /// Works like [`Self::lead`], with one answer for all.
    pub(crate) fn lead_all<S, T, C, A>(
        &self,
        state: LeaderOnly<S>,
        contribution: Result<C>,
        decide: impl FnOnce(S, Vec<C>) -> Result<(T, A)>,
    ) -> Result<(LeaderOnly<T>, A)>
    where
        C: Serialize + DeserializeOwned,
        A: Serialize + DeserializeOwned + Clone,
    {
        self.lead(state, contribution, |state, all| {
            decide(state, all).map(|(kept, answer)| (kept, vec![answer; self.size()]))
        })
    }

    /// Works like [`Self::lead`], with no answer but whether the decision failed.
    pub(crate) fn collect<S, T, C: Serialize + DeserializeOwned>(
        &self,
        state: LeaderOnly<S>,
        contribution: Result<C>,
        decide: impl FnOnce(S, Vec<C>) -> Result<T>,
    ) -> Result<LeaderOnly<T>> {
        Ok(self.lead_all(state, contribution, |state, all| Ok((decide(state, all)?, ())))?.0)
    }

    /// Lets the leader put questions to all tasks, as often as it likes, while it makes something new of what it had.
    pub(crate) fn consult<S, T, Q, A>(
        &self,
        state: LeaderOnly<S>,
        answer: impl Fn(Q) -> Result<A>,
        lead: impl FnOnce(S, &mut Ask<'_, Q, A>) -> Result<T>,
    ) -> Result<LeaderOnly<T>>
    where
        Q: Serialize + DeserializeOwned,
        A: Serialize + DeserializeOwned,
    {
        let hand_out = |questions: Result<Vec<Option<Q>>>| self.decide(Ok(()), |_| questions);
        let collect = |question: Q| self.collect(self.start(), answer(question), |(), answers| Ok(answers));
        let Some(state) = state.0 else {
            // The leader learns of an error too, and ends the questions with it.
            while let Some(question) = hand_out(Ok(Vec::new()))? {
                _ = collect(question);
            }
            return Ok(LeaderOnly(None));
        };
        let mut ask = |questions: Vec<Q>| {
            let question =
                hand_out(Ok(questions.into_iter().map(Some).collect()))?.expect("it was handed out");
            Ok(collect(question)?.into_inner().expect("this is the leader"))
        };
        let mut kept = None;
        let outcome = lead(state, &mut ask).map(|value| kept = Some(value));
        hand_out(outcome.map(|()| (0..self.size()).map(|_| None).collect()))?;
        Ok(LeaderOnly(kept))
    }

    /// The state before the first decision.
    pub(crate) fn start(&self) -> LeaderOnly<()> {
        LeaderOnly(self.is_leader().then_some(()))
    }

    pub(crate) fn index(&self) -> usize {
        self.0.as_ref().map_or(0, |transport| transport.index())
    }

    pub(crate) fn size(&self) -> usize {
        self.0.as_ref().map_or(1, |transport| transport.size())
    }

    /// Fails on all tasks if `outcome` is an error on any.
    pub(crate) fn agree<T>(&self, outcome: Result<T>) -> Result<T> {
        let mut kept = None;
        self.decide_for_all(outcome.map(|value| kept = Some(value)), |_| Ok(()))?;
        Ok(kept.expect("no task failed"))
    }
}

fn pack<T: Serialize>(outcome: Message<T>) -> Vec<u8> {
    postcard::to_stdvec(&outcome).expect("messages hold only sequences of known length")
}

fn unpack<T: DeserializeOwned>(message: Vec<u8>) -> Result<T> {
    Ok(postcard::from_bytes::<Message<T>>(&message)??)
}
