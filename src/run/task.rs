//! What every step of a conversion is given. A task is one running copy of the converter, of which MPI may start many.

use super::team::Team;
use crate::api::{Observer, Options};
use crate::support::stop::Stop;

#[derive(Clone, Copy)]
pub struct Task<'a> {
    pub options: &'a Options,
    pub observer: &'a dyn Observer,
    pub team: &'a Team,
    pub stop: &'a Stop,
}
