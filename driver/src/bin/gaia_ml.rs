fn main() -> std::process::ExitCode {
    gaia_driver::ml::main(&gaia_driver::Toolchain::default())
}
