//! The connections to one database, made as threads need them, up to a limit.

use std::sync::OnceLock;

use anyhow::Result;
use parking_lot::{Condvar, Mutex};
use rusqlite::Connection;

#[derive(Default)]
pub struct Pool {
    state: Mutex<State>,
    has_changed: Condvar,
    /// Only one connection is made until the limit is known.
    limit: OnceLock<usize>,
}

#[derive(Default)]
struct State {
    idle: Vec<Connection>,
    lent: usize,
}

/// Gives the place in the pool back, also after a panic.
struct Loan<'a> {
    pool: &'a Pool,
    connection: Option<Connection>,
}

impl Drop for Loan<'_> {
    fn drop(&mut self) {
        let mut state = self.pool.state.lock();
        state.lent -= 1;
        state.idle.extend(self.connection.take());
        self.pool.has_changed.notify_one();
    }
}

impl Pool {
    pub fn limit_once(&self, limit: impl FnOnce() -> Result<usize>) -> Result<()> {
        if self.limit.get().is_none() {
            _ = self.limit.set(limit()?);
            self.has_changed.notify_all();
        }
        Ok(())
    }

    /// Runs `work` on a connection, and waits first if all are lent.
    pub fn lend<T>(
        &self,
        connect: impl FnOnce() -> Result<Connection>,
        work: impl FnOnce(&mut Connection) -> Result<T>,
    ) -> Result<T> {
        let mut state = self.state.lock();
        while state.lent >= self.limit.get().copied().unwrap_or(1) {
            self.has_changed.wait(&mut state);
        }
        state.lent += 1;
        let idle = state.idle.pop();
        drop(state);

        let mut loan = Loan { pool: self, connection: None };
        let connection = idle.map_or_else(connect, Ok)?;
        work(loan.connection.insert(connection))
    }
}
