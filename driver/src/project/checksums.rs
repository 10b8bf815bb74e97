//! The SHA-256 of each generated file, by which `--force` tells those that were edited.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io;
use std::path::Path;

use gaia_dialects::Result;
use sha2::{Digest, Sha256};

use super::sha256;
use crate::ir_file;

/// In the format of `sha256sum`. It is no key of the manifest, so that it can cover the manifest too.
pub const CHECKSUMS: &str = ".generated.sha256";

/// By the file's path in the project.
pub(super) struct Checksums(pub BTreeMap<String, String>);

impl Checksums {
    /// A project of an earlier version has none.
    pub fn read(directory: &Path) -> Self {
        let text = fs::read_to_string(directory.join(CHECKSUMS)).unwrap_or_default();
        Self(
            text.lines()
                .filter_map(|line| line.split_once("  "))
                .map(|(sum, name)| (name.into(), sum.into()))
                .collect(),
        )
    }

    pub fn text(&self) -> String {
        self.0.iter().map(|(name, sum)| format!("{sum}  {name}\n")).collect()
    }
}

pub(super) fn of_file(path: &Path) -> io::Result<String> {
    let mut sum = Sha256::new();
    io::copy(&mut File::open(path)?, &mut sum)?;
    Ok(hex::encode(sum.finalize()))
}

/// Whether one of these lists has the file as it is now.
pub(super) fn is_unedited(directory: &Path, name: &str, lists: &[&Checksums]) -> bool {
    let is_listed = |sum: String| lists.iter().any(|list| list.0.get(name) == Some(&sum));
    name.ends_with(CHECKSUMS) || of_file(&directory.join(name)).is_ok_and(is_listed)
}

/// Writes a generated file of a project again, so that it does not count as edited.
pub fn rewrite(directory: &Path, name: &str, text: &str) -> Result<()> {
    let mut checksums = Checksums::read(directory);
    checksums.0.insert(name.to_owned(), sha256(text.as_bytes()));
    ir_file::write(&directory.join(name), text.as_bytes())?;
    ir_file::write(&directory.join(CHECKSUMS), checksums.text().as_bytes())
}
