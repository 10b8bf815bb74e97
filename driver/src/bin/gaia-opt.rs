/// The search makes and drops many small objects, on which the system's allocator spends a fifth of the time.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    gaia_driver::opt::main(&gaia_driver::Toolchain::default())
}
