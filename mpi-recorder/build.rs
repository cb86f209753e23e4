//! Compiles `preload/` to a shared library.
//!
//! Stable Cargo cannot make one package depend on another's shared library, so this runs rustc itself. That also
//! keeps the program's profile and flags, such as static linking, away from the library.

use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

const CODE_OPTIONS: [&str; 6] =
    ["opt-level=2", "panic=abort", "codegen-units=1", "force-unwind-tables=yes", "strip=symbols", "lto=fat"];

/// Without libc at link time no symbol gets a version, so the library loads on an older glibc than the
/// builder's. Before glibc 2.34, `dlsym` and the threads are in the two libraries named here.
const LINK_ARGUMENTS: &str = "-nostdlib -Wl,--no-as-needed -l:libdl.so.2 -l:libpthread.so.0 -Wl,-z,nodelete";

fn variable(name: &str) -> String {
    env::var(name).unwrap_or_else(|_| panic!("Cargo did not set {name}"))
}

fn main() {
    let (out, log_sources) = (PathBuf::from(variable("OUT_DIR")), variable("DEP_MPI_LOG_SOURCES"));
    for sources in ["preload", "src", &log_sources] {
        println!("cargo::rerun-if-changed={sources}");
    }
    let target = variable("TARGET");
    if target != "x86_64-unknown-linux-gnu" {
        fs::write(out.join("librecorder.so"), []).expect("cannot write to the build folder");
        return;
    }

    let compile = |name: &str, root: &str, arguments: &[&str]| {
        let mut rustc = Command::new(variable("RUSTC"));
        rustc.args([root, "--edition=2024", "--cap-lints=allow", "--crate-name", name, "--target", &target]);
        rustc.args(CODE_OPTIONS.map(|option| format!("-C{option}")));
        rustc.args(env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")));
        rustc.arg("--out-dir").arg(&out).arg("-L").arg(&out).args(arguments);
        assert!(rustc.status().expect("cannot run rustc").success(), "cannot compile {root}");
    };
    compile("mpi_log", &format!("{log_sources}/lib.rs"), &["--crate-type=rlib"]);
    let link = format!("-Clink-args={LINK_ARGUMENTS}");
    compile("recorder", "preload/lib.rs", &["--crate-type=cdylib", "--extern=mpi_log", &link]);
}
