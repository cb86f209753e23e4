//! The numbers that findings rest on. Nothing here decides whether they show a fault.

mod change;
mod levelling;
mod peers;
mod prices;
mod site_table;

pub use change::Change;
pub use peers::{ByStep, Peers, against_others, worst_excess};
pub use prices::{Baseline, GapPlace, MOST_GAP_PLACES, MOST_SUSPECTS, Prices, Questions, Removal, Suspect};
pub use site_table::{SiteTable, SiteTimes};
