//! Shapes that today's profilers write, and that are easily taken for something else.

mod structure;
mod values;
mod warnings;
