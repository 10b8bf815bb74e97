//! Writes a project whole or not at all, never touches a file that GAIA did not generate, and keeps one that was edited.
//!
//! A new directory is filled under another name and renamed. In one that exists, every file is staged first, so that
//! a full disk changes nothing, and then renamed into place while the directory is out of sight.

#[cfg_attr(not(unix), path = "in_place.rs")]
mod stand_in;

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};
use std::{fs, io};

use gaia_dialects::ir::{Code, Diagnostic, Severity};
use gaia_dialects::{Error, Result, error};
use itertools::Itertools;
use serde_json::json;

use super::checksums::{CHECKSUMS, Checksums, is_unedited};
use super::{Files, GENERATED_FILES, LOG, MANIFEST};
use crate::signals;

const STAGING: &str = ".gaia-staging";
/// Lists the generated files while the manifest is away, so that the next run can finish after a kill.
const JOURNAL: &str = ".gaia-incomplete.json";
/// These leave first and arrive last: a project that is half replaced can be neither built nor taken for whole.
const ENTRY_POINTS: [&str; 3] = ["Makefile", "CMakeLists.txt", MANIFEST];
/// gaia-ml writes a README but does not list it, so it may be the user's by now. It is kept under the second name.
const SET_ASIDE: [&str; 2] = ["README.md", "README.gaia-ml.md"];

/// How many kept files a warning names.
const NAMED: usize = 5;

/// The renames that replace a project, in order.
struct Changes<'n> {
    leaving: Vec<&'n String>,
    arriving: Vec<&'n String>,
    /// Those that leave for `kept_in`, a folder that does not exist yet, since they may hold edits.
    kept: BTreeSet<&'n String>,
    kept_in: String,
}

pub struct Destination<'a> {
    pub directory: &'a Path,
    /// Whether an earlier project may be replaced.
    pub force: bool,
    /// The files that this run read. They stay, even if an earlier run generated them.
    pub inputs: Vec<PathBuf>,
}

impl Destination<'_> {
    /// The refusal that needs no project to foresee, so that it can come before the work.
    pub fn check(&self) -> Result<()> {
        let occupied = match fs::read_dir(self.directory) {
            Ok(entries) => entries.flatten().any(|entry| entry.file_name() != STAGING),
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => false,
            Err(cause) => return Err(self.unwritable(cause)),
        };
        if occupied && !self.force {
            let help = "pass --force: it replaces the files that GAIA generated there, and keeps your edits and all other files";
            return Err(error!("{} is not empty", self.directory.display()).help(help).code(Code::CompileException));
        }
        Ok(())
    }

    /// Gives a remark for what it kept, renamed or left beside the project.
    pub fn install(&self, files: &Files, before_replacing: fn(&Path) -> Result<()>) -> Result<Vec<Diagnostic>> {
        let _span = tracing::info_span!("write", files = files.len()).entered();
        if !self.directory.exists() {
            return self.create(files).map(|()| Vec::new()).map_err(|cause| self.unwritable(cause));
        }
        let _lock = stand_in::lock(self.directory).map_err(|cause| self.unwritable(cause))?;
        self.check()?;
        self.clear_leftovers();
        let generated = self.generated_earlier();
        let set_aside = self.has_unlisted_readme(&generated).then_some(SET_ASIDE);
        self.refuse_clashes(files, |name| generated.contains(name) || set_aside.is_some_and(|[from, _]| from == name))?;
        before_replacing(self.directory)?;
        let staging = self.directory.join(STAGING);
        let staged = self.stage(files, &generated, &staging);
        let (outcome, left) = signals::held_back(|| {
            let outcome = staged.and_then(|changes| {
                stand_in::out_of_sight(self.directory, |root| swap(root, &changes, set_aside)).map(|()| changes)
            });
            let left = self.clear_leftovers();
            fs::remove_dir_all(&staging).ok();
            (outcome, left)
        });
        let changes = outcome.map_err(|cause| self.unwritable(cause))?;
        let renamed = set_aside.map(|[from, to]| format!("the earlier {from} is kept as {to}"));
        let left =
            left.iter().map(|path| format!("{} holds other versions of your files, so it is kept", path.display()));
        let notes = renamed.into_iter().chain(left).map(|note| Diagnostic::new(Severity::Note, note));
        Ok(notes.chain(self.kept_warning(&changes)).collect())
    }

    fn kept_warning(&self, Changes { kept, kept_in, .. }: &Changes) -> Option<Diagnostic> {
        let more = if kept.len() > NAMED { format!(" and {} more", kept.len() - NAMED) } else { String::new() };
        let (names, folder) = (kept.iter().take(NAMED).join(", "), self.directory.join(kept_in));
        let message =
            format!("files that may hold edits were replaced, and are kept in {}: {names}{more}", folder.display());
        (!kept.is_empty()).then(|| Diagnostic::new(Severity::Warning, message))
    }

    /// Gives those that stay.
    fn clear_leftovers(&self) -> Vec<PathBuf> {
        let stays = |leftover: &PathBuf| {
            let generated = Destination { directory: leftover, force: true, inputs: Vec::new() }.generated_earlier();
            let sums = Checksums::read(leftover);
            let unedited = generated.iter().map(String::as_str).filter(|name| is_unedited(leftover, name, &[&sums]));
            // The lists go last, in case this is cut short too.
            let names = unedited.sorted_by_key(|name| [MANIFEST, CHECKSUMS].iter().position(|it| it == name));
            let names = names.chain([JOURNAL]);
            names.for_each(|name| drop(fs::remove_file(leftover.join(name))));
            fs::remove_dir_all(leftover.join(STAGING)).ok();
            stand_in::clear(leftover, self.directory).is_err()
        };
        stand_in::leftovers(self.directory).into_iter().filter(stays).collect()
    }

    /// Whether an earlier project is here, with a README that it does not list and that can be set aside.
    fn has_unlisted_readme(&self, generated: &BTreeSet<String>) -> bool {
        let [from, to] = SET_ASIDE.map(|name| self.directory.join(name).symlink_metadata());
        let is_unlisted = generated.contains("Makefile") && !generated.contains(SET_ASIDE[0]);
        is_unlisted && from.is_ok_and(|metadata| metadata.is_file()) && to.is_err()
    }

    fn create(&self, files: &Files) -> io::Result<()> {
        let target: PathBuf = std::path::absolute(self.directory)?.components().collect();
        let parent = target.parent().unwrap_or(&target);
        fs::create_dir_all(parent)?;
        let staging = tempfile::Builder::new().prefix(STAGING).tempdir_in(parent)?;
        let draft = staging.path().join("new");
        files.write(files.keys(), &draft)?;
        fs::rename(draft, target)
    }

    /// The files here that a manifest or a journal lists. Neither can point outside the directory.
    fn generated_earlier(&self) -> BTreeSet<String> {
        let listed = |file| {
            let manifest: serde_json::Value =
                serde_json::from_slice(&fs::read(self.directory.join(file)).ok()?).ok()?;
            let names = manifest.get(GENERATED_FILES)?.as_array()?.iter().filter_map(|name| name.as_str());
            // gaia-ml's manifests do not list these two.
            let implied = [MANIFEST, LOG].into_iter().filter(|_| file == MANIFEST);
            Some(names.chain(implied).map(str::to_owned).collect_vec())
        };
        let is_inside = |name: &String| {
            Path::new(name).components().all(|part| matches!(part, Component::Normal(_)))
                && self.obstacle_above(name).is_none()
                && self.directory.join(name).symlink_metadata().is_ok_and(|metadata| metadata.is_file())
        };
        [MANIFEST, JOURNAL].into_iter().filter_map(listed).flatten().filter(is_inside).collect()
    }

    /// A file or a link where this file needs a directory.
    fn obstacle_above<'n>(&self, name: &'n str) -> Option<&'n Path> {
        let mut folders = Path::new(name).ancestors().skip(1).filter(|folder| !folder.as_os_str().is_empty());
        folders.find(|folder| self.directory.join(folder).symlink_metadata().is_ok_and(|metadata| !metadata.is_dir()))
    }

    fn is_input(&self, name: &str) -> bool {
        let path = self.directory.join(name).canonicalize();
        path.is_ok_and(|path| self.inputs.iter().any(|input| input.canonicalize().is_ok_and(|input| input == path)))
    }

    fn refuse_clashes(&self, files: &Files, makes_way: impl Fn(&str) -> bool) -> Result<()> {
        let clash = |name: &String| {
            let path = self.directory.join(name);
            match self.obstacle_above(name) {
                Some(folder) => Some((self.directory.join(folder), "is not a plain directory")),
                None if self.is_input(name) => Some((path, "is an input of this run")),
                None if path.symlink_metadata().is_ok() && !makes_way(name) => {
                    Some((path, "is not listed as generated in manifest.json"))
                }
                None => None,
            }
        };
        let refusal = |(path, reason): (PathBuf, &str)| error!("{} {reason}, and is in the way", path.display()).0;
        let refusals = files.keys().filter_map(clash).unique().flat_map(refusal).collect_vec();
        if refusals.is_empty() {
            return Ok(());
        }
        Err(Error(refusals).help("move it, or choose another output directory").code(Code::CompileException))
    }

    /// Writes what is new below `staging`.
    fn stage<'n>(&self, files: &'n Files, generated: &'n BTreeSet<String>, staging: &Path) -> io::Result<Changes<'n>> {
        // A file that stays the same keeps its time, and so make has less to rebuild.
        let changes = |name: &&String| {
            let is_same = || generated.contains(*name) && files.is_same(name, &self.directory.join(name));
            ENTRY_POINTS.contains(&name.as_str()) || !is_same()
        };
        // The checksums sort first, so they leave last and arrive first: each file here has its own beside it.
        let rank = |name: &&String| ENTRY_POINTS.iter().position(|entry| entry == name);
        let leaving = generated.iter().filter(changes).filter(|name| !self.is_input(name)).sorted_by_key(rank).rev();
        let (leaving, arriving) =
            (leaving.collect_vec(), files.keys().filter(changes).sorted_by_key(rank).collect_vec());

        fs::remove_dir_all(staging).ok();
        files.write(arriving.iter().copied(), &staging.join("new"))?;
        let names: BTreeSet<_> = generated.iter().chain(files.keys()).collect();
        write(&staging.join(JOURNAL), &json!({ GENERATED_FILES: names }).to_string())?;
        let [old, new] = [self.directory, &staging.join("new")].map(Checksums::read);
        let kept = leaving.iter().copied().filter(|name| !is_unedited(self.directory, name, &[&old, &new])).collect();
        let mut folders = (1..).map(|number: u64| format!("kept-{number}"));
        let kept_in = folders.find(|name| self.directory.join(name).symlink_metadata().is_err()).unwrap_or_default();
        Ok(Changes { leaving, arriving, kept, kept_in })
    }

    fn unwritable(&self, cause: io::Error) -> Error {
        let reason = cause.downcast::<Error>().map_or_else(|cause| cause.kind().to_string(), |error| error.message());
        error!("cannot write a project to {}: {reason}", self.directory.display()).code(Code::CompileException)
    }
}

/// Renames the staged files of `root` into place, or after a failure the old ones back.
fn swap(root: &Path, changes: &Changes, set_aside: Option<[&str; 2]>) -> io::Result<()> {
    let Changes { leaving, arriving, kept, kept_in } = changes;
    let staging = root.join(STAGING);
    let (old, new, journal) = (staging.join("old"), staging.join("new"), root.join(JOURNAL));
    // Before the journal claims its name, so that no later run can take it for a generated file.
    let set_aside = set_aside.map(|names| names.map(|name| root.join(name)));
    set_aside.iter().try_for_each(|[from, to]| fs::rename(from, to))?;
    let resumed = journal.exists();
    fs::rename(staging.join(JOURNAL), &journal)?;
    let place = |name: &&String| if kept.contains(name) { root.join(kept_in).join(name) } else { old.join(name) };
    let departures = leaving.iter().map(|name| (root.join(name), place(name)));
    let moves = departures.chain(arriving.iter().map(|name| (new.join(name), root.join(name)))).collect_vec();
    if let Some((failed, cause)) =
        moves.iter().enumerate().find_map(|(at, (from, to))| Some((at, rename(from, to).err()?)))
    {
        let restored = moves[..failed].iter().rev().all(|(from, to)| fs::rename(to, from).is_ok());
        if restored && !resumed {
            fs::remove_file(journal).ok();
            set_aside.iter().try_for_each(|[from, to]| fs::rename(to, from)).ok();
        }
        return Err(cause);
    }
    // Only an empty directory can be removed this way.
    let emptied = leaving.iter().flat_map(|name| Path::new(name).ancestors().skip(1));
    for folder in emptied.filter(|folder| !folder.as_os_str().is_empty()) {
        fs::remove_dir(root.join(folder)).ok();
    }
    fs::remove_file(journal)
}

fn make_parent(path: &Path) -> io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)
}

fn write(path: &Path, text: &str) -> io::Result<()> {
    make_parent(path).and_then(|()| fs::write(path, text))
}

fn rename(from: &Path, to: &Path) -> io::Result<()> {
    make_parent(to).and_then(|()| fs::rename(from, to))
}
