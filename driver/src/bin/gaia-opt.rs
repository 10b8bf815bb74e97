fn main() -> std::process::ExitCode {
    gaia_driver::opt::main(&gaia_driver::Toolchain::default())
}
