//! The numbers that findings rest on. Nothing here decides whether they show a fault.

mod change;
mod levelling;
mod peers;
mod prices;
mod questions;
mod scenarios;
mod site_table;

pub use change::Change;
pub use peers::{ByStep, Peers, against_others, worst_excess};
pub use prices::Prices;
pub use questions::{Baseline, GapPlace, MOST_GAP_PLACES, MOST_SUSPECTS, Questions, Removal, Suspect};
pub use site_table::{SiteTable, SiteTimes};
