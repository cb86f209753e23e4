//! The program: flags in, an exit code out.

mod cli;

/// This allocator has a heap per thread, and reuses the blocks that one thread fills and another frees.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    rocpd2otf2::internal::use_fast_allocator_in_sqlite();
    cli::run()
}
