//! Tells the build script of mpi-recorder where this crate's sources are.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::metadata=sources={}/src", env!("CARGO_MANIFEST_DIR"));
}
