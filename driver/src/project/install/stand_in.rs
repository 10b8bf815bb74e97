//! Changes a directory out of sight, so that its path shows all of the change or none, even after a kill.
//!
//! A stand-in of hard links takes the directory's place while it is changed under another name. Then the two trade
//! places again. It is still the same directory, so a shell that stands in it sees the change.
//!
//! After an error, a full disk or `kill -9`, the path `DIR` holds the whole of the old project or the whole of the new
//! one:
//!
//! 1. The new files are written to `DIR/.gaia-staging`.
//! 2. A stand-in, made of hard links to all that `DIR` holds, trades places with it in one step.
//! 3. The new files are renamed into place while the directory lies beside it, as `.DIR.gaia-aside-*`.
//! 4. The two trade places again. `DIR` is still the same directory, so a shell that stands in it sees the new project.
//!
//! Ctrl-C, `kill` and a closed terminal wait for the last three steps. `kill -9` during them leaves `.DIR.gaia-aside-*`
//! behind, and a shell that stood in the project may have to enter it again. The next `--force` removes that leftover.
//! It first moves to `DIR` any file that was saved only there; if the name is taken, the file stays and a note says so.
//! Nothing is forced to disk, so a power cut is not covered.
//!
//! There is no stand-in where the file system cannot exchange two directories or make hard links, as on NFS; where
//! `DIR` is a mount point, has another owner or holds over 65,536 entries; or where its parent cannot be written. The
//! files are then renamed where they lie. `kill -9` during those renames leaves an incomplete project, marked by
//! `.gaia-incomplete.json`, and the next `--force` finishes the job.

use std::ffi::OsString;
use std::fs::{self, DirEntry, File};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

/// A directory that holds more is no mere project, and would take seconds to link.
const MAX_ENTRIES: usize = 1 << 16;

/// Waits until no other run is changing the directory. Some network file systems have no locks.
pub fn lock(directory: &Path) -> io::Result<File> {
    loop {
        let opened = File::open(directory)?;
        // The path may have led to a stand-in.
        if opened.lock().is_err() || opened.metadata()?.ino() == directory.metadata()?.ino() {
            return Ok(opened);
        }
    }
}

/// Gives `change` the path at which a locked directory lies meanwhile, and leaves one of the [`leftovers`]. Where no
/// stand-in can take its place, as at a mount point or on most network file systems, that path is its own.
pub fn out_of_sight(directory: &Path, change: impl FnOnce(&Path) -> io::Result<()>) -> io::Result<()> {
    let directory = directory.canonicalize()?;
    match step_aside(&directory) {
        Ok((aside, _lock)) => {
            let outcome = change(&aside);
            exchange(&directory, &aside).and(outcome)
        }
        Err(cause) => {
            tracing::debug!(%cause, "the project is replaced in place");
            change(&directory)
        }
    }
}

/// Gives the directory's new path, and the lock of its stand-in.
fn step_aside(directory: &Path) -> io::Result<(PathBuf, File)> {
    let (parent, prefix) = aside_prefix(directory).ok_or(io::ErrorKind::InvalidInput)?;
    let aside = tempfile::Builder::new().prefix(&prefix).tempdir_in(parent)?;
    let lock = lock(aside.path())?;
    if lock.metadata()?.uid() != directory.metadata()?.uid() {
        return Err(io::Error::other("it has another owner"));
    }
    let entries = walk(directory, MAX_ENTRIES)?;
    for (name, is_folder) in &entries {
        let link = aside.path().join(name);
        if *is_folder { fs::create_dir(link)? } else { fs::hard_link(directory.join(name), link)? }
    }
    let folders = entries.iter().rev().filter(|(_, is_folder)| *is_folder).map(|(name, _)| name.as_path());
    for name in folders.chain([Path::new("")]) {
        fs::set_permissions(aside.path().join(name), directory.join(name).metadata()?.permissions())?;
    }
    // From here on the name may be the user's directory, which no destructor may remove.
    let aside = aside.keep();
    exchange(directory, &aside).map(|()| (aside, lock))
}

/// What this run or a killed one has left beside a locked directory.
pub fn leftovers(directory: &Path) -> Vec<PathBuf> {
    let find = || {
        let directory = directory.canonicalize().ok()?;
        let ((parent, prefix), owner) = (aside_prefix(&directory)?, directory.metadata().ok()?.uid());
        let is_leftover = |entry: &DirEntry| {
            entry.file_name().as_encoded_bytes().starts_with(prefix.as_encoded_bytes())
                && entry.metadata().is_ok_and(|metadata| metadata.is_dir() && metadata.uid() == owner)
        };
        Some(fs::read_dir(parent).ok()?.flatten().filter(is_leftover).map(|entry| entry.path()).collect())
    };
    find().unwrap_or_default()
}

/// Removes a leftover. A file that has no other name was saved there by someone else, and moves to the directory.
/// If its name is taken it stays, and this fails.
pub fn clear(leftover: &Path, directory: &Path) -> io::Result<()> {
    let (folders, files): (Vec<_>, Vec<_>) = walk(leftover, usize::MAX)?.into_iter().partition(|entry| entry.1);
    for (name, _) in &folders {
        fs::set_permissions(leftover.join(name), fs::Permissions::from_mode(0o700))?;
    }
    for (name, _) in &files {
        let (from, to) = (leftover.join(name), directory.join(name));
        // Unlike a rename, a link replaces nothing.
        let rescue = || super::make_parent(&to).and_then(|()| fs::hard_link(&from, &to));
        if from.symlink_metadata()?.nlink() > 1 || rescue().is_ok() {
            fs::remove_file(from)?;
        }
    }
    folders.iter().rev().for_each(|(name, _)| drop(fs::remove_dir(leftover.join(name))));
    fs::remove_dir(leftover)
}

fn aside_prefix(directory: &Path) -> Option<(&Path, OsString)> {
    let prefix = [".".as_ref(), directory.file_name()?, ".gaia-aside-".as_ref()];
    Some((directory.parent()?, prefix.into_iter().collect()))
}

/// Each path below `root`, after its parent, and whether it is a folder. No link is followed.
fn walk(root: &Path, most: usize) -> io::Result<Vec<(PathBuf, bool)>> {
    let (mut entries, mut pending) = (Vec::new(), vec![PathBuf::new()]);
    while let Some(folder) = pending.pop() {
        for entry in fs::read_dir(root.join(&folder))? {
            let entry = entry?;
            let (name, is_folder) = (folder.join(entry.file_name()), entry.file_type()?.is_dir());
            pending.extend(is_folder.then(|| name.clone()));
            entries.push((name, is_folder));
            if entries.len() > most {
                return Err(io::Error::other("it holds too many files"));
            }
        }
    }
    Ok(entries)
}

#[cfg(any(target_os = "linux", target_vendor = "apple"))]
fn exchange(a: &Path, b: &Path) -> io::Result<()> {
    use rustix::fs::{CWD, RenameFlags, renameat_with};
    Ok(renameat_with(CWD, a, CWD, b, RenameFlags::EXCHANGE)?)
}

#[cfg(not(any(target_os = "linux", target_vendor = "apple")))]
fn exchange(_: &Path, _: &Path) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_path_shows_no_change_until_the_end_and_what_is_saved_meanwhile_is_kept() {
        let parent = tempfile::tempdir().unwrap();
        let out = parent.path().join("out");
        let read = |path: PathBuf| fs::read_to_string(path).unwrap();
        fs::create_dir_all(out.join("own")).unwrap();
        fs::write(out.join("own/notes"), "first").unwrap();
        std::os::unix::fs::symlink("nowhere", out.join("link")).unwrap();
        let inode = out.metadata().unwrap().ino();

        let change = |aside: &Path| {
            fs::write(aside.join("made"), "new")?;
            assert!(!out.join("made").exists() && out.join("link").is_symlink());
            assert_eq!(read(out.join("own/notes")), "first");
            // An editor saves a new file, and another over an old one.
            fs::write(out.join("own/added"), "added")?;
            fs::remove_file(out.join("own/notes")).and_then(|()| fs::write(out.join("own/notes"), "second"))
        };
        out_of_sight(&out, change).unwrap();
        let [leftover] = &leftovers(&out)[..] else { panic!("expected one leftover") };
        assert!(clear(leftover, &out).is_err());

        assert_eq!(out.metadata().unwrap().ino(), inode);
        assert_eq!(["made", "own/added", "own/notes"].map(|name| read(out.join(name))), ["new", "added", "first"]);
        assert_eq!(walk(leftover, 9).unwrap(), [("own".into(), true), ("own/notes".into(), false)]);
        assert_eq!(read(leftover.join("own/notes")), "second");
    }
}
