//! What every step of a conversion is given.

use crate::observer::Observer;
use crate::options::Options;
use crate::stop::Stop;
use crate::team::Team;

#[derive(Clone, Copy)]
pub struct Task<'a> {
    pub options: &'a Options,
    pub observer: &'a dyn Observer,
    pub team: &'a Team,
    pub stop: &'a Stop,
}
