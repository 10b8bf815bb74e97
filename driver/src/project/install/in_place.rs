//! Stands in for `stand_in.rs` on a system that is not Unix: a directory is changed where it lies.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

pub fn lock(directory: &Path) -> io::Result<File> {
    File::open(directory).inspect(|opened| drop(opened.lock()))
}

pub fn out_of_sight(directory: &Path, change: impl FnOnce(&Path) -> io::Result<()>) -> io::Result<()> {
    change(directory)
}

pub fn leftovers(_: &Path) -> Vec<PathBuf> {
    Vec::new()
}

pub fn clear(_: &Path, _: &Path) -> io::Result<()> {
    Ok(())
}
