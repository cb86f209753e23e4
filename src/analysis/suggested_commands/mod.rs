//! The commands that the summary and the page suggest.

mod cut;
mod input_words;
mod invocation;
mod shell;

pub use cut::{Cut, is_host_nameable};
pub use invocation::Invocation;
pub use shell::{flag, is_typable, quoted};
