//! Drives the real program on synthetic captures, and reads what it wrote as a viewer would.

mod additions;
mod archives;
mod attributes;
mod bad_inputs;
mod clocks;
mod coalescing;
mod collectives;
mod damage;
mod definitions;
mod field;
mod findings;
mod first_steps;
mod flags;
mod inputs;
mod layouts;
#[cfg(feature = "mpi")]
mod mpi;
mod names;
mod page;
mod perfetto;
mod printing;
mod promises;
mod publishing;
mod ranges;
mod ranks;
mod readme;
mod rows;
mod rpd;
mod salvage;
mod scale;
mod selection;
mod summary;
mod support;
