//! The emulation's sources are embedded in the library, and Cargo cannot see that by itself.

fn main() {
    println!("cargo::rerun-if-changed=hostsim");
    println!("cargo::rerun-if-changed=board");
}
