fn main() -> std::process::ExitCode {
    gaia_driver::translate::main(&gaia_driver::Toolchain::default())
}
