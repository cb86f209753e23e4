//! The request to stop a conversion, which workers poll between batches of rows.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::error::ErrorKind;

#[derive(Clone, Default)]
pub struct Stop(pub Arc<AtomicBool>);

impl Stop {
    pub fn requested(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }

    pub fn check(&self) -> anyhow::Result<()> {
        if self.requested() {
            return Err(ErrorKind::Stopped.error("interrupted; nothing was published").into());
        }
        Ok(())
    }
}
