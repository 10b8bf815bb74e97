//! The files of a project, before they are written.

use std::collections::BTreeMap;
use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::ops::{Deref, DerefMut};
use std::path::Path;
use std::sync::Arc;

use crate::rows::{Spool, chunk_rows};
use gaia_dialects::ir::{Module, Registry};
use gaia_target_aie1::TestVectors;

use super::checksums::{self, CHECKSUMS, Checksums};
use super::sha256;

/// Writes files below a directory.
type Writer = Box<dyn Fn(&Path) -> io::Result<()>>;

/// The text of each file, by its path in the project. A file that is large or binary has a writer instead.
#[derive(Default)]
pub struct Files {
    texts: BTreeMap<String, String>,
    writers: Vec<(Vec<String>, Writer)>,
}

impl Files {
    pub fn add_writer(&mut self, names: Vec<String>, writer: impl Fn(&Path) -> io::Result<()> + 'static) {
        self.texts.extend(names.iter().map(|name| (name.clone(), String::new())));
        self.writers.push((names, Box::new(writer)));
    }

    pub fn add_folder(&mut self, folder: &str, files: Self) {
        let moved = |name: String| format!("{folder}/{name}");
        self.texts.extend(files.texts.into_iter().map(|(name, text)| (moved(name), text)));
        for (names, writer) in files.writers {
            let folder = folder.to_owned();
            self.add_writer(names.into_iter().map(moved).collect(), move |root| writer(&root.join(&folder)));
        }
    }

    /// Has the test vectors written some events at a time, in place of those that `emit` made of the first ones.
    pub(super) fn stream_vectors(&mut self, module: &Module, registry: &Registry, [inputs, golden]: [Arc<Spool>; 2]) {
        let names = self.keys().filter(|name| name.starts_with("testVectors/")).cloned().collect();
        let (module, registry) = (module.clone(), registry.clone());
        self.add_writer(names, move |root| {
            let count = chunk_rows(inputs.width() + golden.width());
            let count = count.next_multiple_of(TestVectors::round(&module).map_err(io::Error::other)?);
            for (index, (inputs, golden)) in inputs.chunks(count).zip(golden.chunks(count)).enumerate() {
                let files =
                    inputs.and_then(|inputs| TestVectors { inputs, golden: golden? }.part(index, &module, &registry));
                for (name, text) in files.map_err(io::Error::other)? {
                    OpenOptions::new().append(true).open(root.join(name))?.write_all(text.as_bytes())?;
                }
            }
            Ok(())
        });
    }

    fn has_writer(&self, name: &str) -> bool {
        name.ends_with(CHECKSUMS) || self.writers.iter().flat_map(|(names, _)| names).any(|written| written == name)
    }

    /// Whether the file at `path` is known to be the same as this one.
    pub(super) fn is_same(&self, name: &str, path: &Path) -> bool {
        self.get(name).filter(|_| !self.has_writer(name)).is_some_and(|text| {
            path.metadata().is_ok_and(|old| old.len() == text.len() as u64)
                && fs::read(path).is_ok_and(|old| old == text.as_bytes())
        })
    }

    /// Writes these files below `root`. They include every one that has a writer.
    pub(crate) fn write<'n>(&self, names: impl IntoIterator<Item = &'n String>, root: &Path) -> io::Result<()> {
        for name in names {
            let path = root.join(name);
            path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(path, &self[name]))?;
        }
        self.writers.iter().try_for_each(|(_, writer)| writer(root))?;
        let mut folders = self.keys().filter_map(|name| name.strip_suffix(CHECKSUMS));
        folders.try_for_each(|folder| self.write_checksums(folder, root))
    }

    /// Of the files below a folder, whose name is empty or ends in a slash.
    fn write_checksums(&self, folder: &str, root: &Path) -> io::Result<()> {
        let mut sums = BTreeMap::new();
        for (name, text) in self.iter().filter(|(name, _)| !name.ends_with(CHECKSUMS)) {
            let Some(inner) = name.strip_prefix(folder) else { continue };
            let sum =
                if self.has_writer(name) { checksums::of_file(&root.join(name))? } else { sha256(text.as_bytes()) };
            sums.insert(inner.to_owned(), sum);
        }
        fs::write(root.join(folder).join(CHECKSUMS), Checksums(sums).text())
    }
}

impl From<BTreeMap<String, String>> for Files {
    fn from(texts: BTreeMap<String, String>) -> Self {
        Self { texts, writers: Vec::new() }
    }
}

impl Deref for Files {
    type Target = BTreeMap<String, String>;

    fn deref(&self) -> &Self::Target {
        &self.texts
    }
}

impl DerefMut for Files {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.texts
    }
}
