//! `gaia_ml combine`.

use std::fs;
use std::path::{Component, Path, PathBuf};

use gaia_dialects::ir::Code;
use gaia_dialects::{Error, Result, error};
use gaia_target_aie1::Member;
use itertools::Itertools;
use serde_json::{Value, json};

use crate::feedback::mark_earlier_simulation;
use crate::project::{CHECKSUMS, Destination, Files, GENERATED_FILES, MANIFEST};
use crate::report::facts::list;
use crate::rows;
use gaia_target_aie1::manifest::Compiler;

#[derive(clap::Args)]
pub struct CombineFlags {
    /// Projects that were each compiled with their own --name and --region
    #[arg(value_name = "PROJECT", required = true, num_args = 2..)]
    projects: Vec<PathBuf>,
    /// The directory of the project that holds them all
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// Replace the generated files of a project that is already there. Other files stay
    #[arg(long)]
    force: bool,
}

fn open(folder: &Path) -> Result<Member> {
    let read = |name: &str| {
        let path = folder.join(name);
        fs::read_to_string(&path).map_err(|cause| rows::unreadable(&path.display().to_string(), cause))
    };
    let manifest: Value = serde_json::from_str(&read(MANIFEST)?)
        .map_err(|cause| error!("{} is damaged: {cause}", folder.join(MANIFEST).display()))?;
    let is_inside = |name: &&str| Path::new(name).components().all(|part| matches!(part, Component::Normal(_)));
    let names = list(&manifest[GENERATED_FILES]).iter().filter_map(Value::as_str).filter(is_inside);
    let files = names
        .filter(|name| Member::needs(name))
        .map(|name| Ok::<_, Error>((name.to_owned(), read(name)?)))
        .try_collect()?;
    Ok(Member { manifest, files })
}

pub fn combine(flags: &CombineFlags) -> Result<String> {
    let inputs = flags.projects.iter().map(|folder| folder.join(MANIFEST)).collect();
    let destination = Destination { directory: &flags.output, force: flags.force, inputs };
    destination.check()?;
    let members: Vec<_> = flags
        .projects
        .iter()
        .map(|folder| open(folder))
        .try_collect()
        .map_err(|error| error.code(Code::CompileException))?;
    let (files, mut manifest) = gaia_target_aie1::combine(&members)?;
    let mut files = Files::from(files);
    files.extend([MANIFEST, CHECKSUMS].map(|name| (name.to_owned(), String::new())));
    manifest["compiler"] = json!(Compiler::GAIA);
    manifest[GENERATED_FILES] = json!(files.keys().collect_vec());
    files.insert(MANIFEST.to_owned(), format!("{manifest:#}\n"));
    let remarks = destination.install(&files, mark_earlier_simulation)?.iter().map(|note| format!("{note}\n")).join("");
    let tiles = &manifest["aie_program"]["kernel_count"];
    Ok(format!("Combined {} models on {tiles} tiles\n{remarks}Project: {}\n", members.len(), flags.output.display()))
}
