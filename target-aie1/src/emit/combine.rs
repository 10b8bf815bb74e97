//! One project from several. Its graph holds theirs side by side, and a row is their rows end to end.

use gaia_dialects::ir::Code;
use gaia_dialects::{Result, ensure, error};
use itertools::Itertools;
use serde::Deserialize;
use serde_json::{Value as Json, json};

use super::{Files, PORTS, add_frame, render};
use crate::device::Device;
use crate::interface::DEFAULT_NAME;
use crate::names;
use crate::names::HEADER;

/// A project as it is on disk.
pub struct Member {
    pub manifest: Json,
    /// At least those that [`Self::needs`].
    pub files: Files,
}

#[derive(Deserialize)]
struct Partition {
    plio: String,
    row_offset: usize,
    logical_width: usize,
    group: usize,
    groups: usize,
}

impl Member {
    pub fn needs(file: &str) -> bool {
        ["kernels/", "weights/", "rtl/", "testVectors/"].iter().any(|folder| file.starts_with(folder))
            || [HEADER, PORTS].contains(&file)
    }

    fn get<'m, T: Deserialize<'m>>(&'m self, pointer: &str) -> Result<T> {
        let value = self.manifest.pointer(pointer).and_then(|value| T::deserialize(value).ok());
        value.ok_or_else(|| {
            error!("a manifest lacks {pointer}").help("compile each model again, with --name and --region")
        })
    }

    fn file(&self, path: &str) -> Result<&str> {
        self.files.get(path).map(String::as_str).ok_or_else(|| error!("a project lacks {path}"))
    }

    fn tiles(&self) -> Result<Vec<String>> {
        let placement: serde_json::Map<_, _> = self.get("/graph/placement")?;
        Ok(placement.values().map(|tile| format!("({}, {})", tile["col"], tile["row"])).collect())
    }

    /// The events of an iteration, and the iterations of its test vectors.
    fn run(&self) -> Result<[usize; 2]> {
        let events = self.get::<usize>("/aie_program/events_per_iteration")?.max(1);
        Ok([events, self.get::<usize>("/input_data/event_count")?.div_ceil(events).max(1)])
    }
}

fn check(members: &[Member], names: &[&str]) -> Result<&'static Device> {
    let again = "compile each model with its own --name and --region";
    if let Some(name) = names.iter().duplicates().chain(names.iter().filter(|name| **name == DEFAULT_NAME)).next() {
        return Err(error!("a project has no name of its own: it is '{}'", name.escape_debug()).help(again));
    }
    ensure!(
        names.iter().all(|name| name.chars().all(|it| it.is_ascii_alphanumeric() || it == '_')),
        "a manifest's name is damaged"
    );
    for flag in ["board", "reloadable"] {
        let has_flag = members.iter().any(|it| it.manifest.get(flag).is_some());
        ensure!(
            !has_flag,
            "a project that was compiled with --{flag} has one host or one weights file, and cannot be combined"
        );
    }
    let devices: Vec<&str> = members.iter().map(|it| it.get("/constraints/architecture/name")).try_collect()?;
    ensure!(
        devices.iter().all_equal(),
        "the projects are for different devices: {}",
        devices.iter().unique().join(" and ")
    );
    if let Some(tile) = members.iter().map(Member::tiles).flatten_ok().process_results(|all| all.duplicates().next())? {
        return Err(error!("two projects have a kernel on tile {tile}").code(Code::ResourceFit).help(again));
    }
    Device::named(devices.first().copied().unwrap_or_default())
}

/// A PLIO file with its beats repeated from the start, to so many iterations.
fn repeated(text: &str, own: usize, iterations: usize) -> String {
    let (header, beats): (Vec<_>, Vec<_>) = text.split_inclusive('\n').partition(|line| line.starts_with("CMD"));
    header.into_iter().chain(beats.iter().copied().cycle().take(beats.len() / own * iterations)).collect()
}

/// A member's lines of `ports.txt`, with its columns after those of the members before. Moves `ends` past its own.
fn port_lines(member: &Member, ends: &mut [usize; 2]) -> Result<String> {
    let mut text = String::new();
    for line in member.file(PORTS)?.lines() {
        let mut fields = line.split(' ').map(str::to_owned).collect_vec();
        let Some(at) = fields.iter().position(|field| field == "offset") else { continue };
        let offset = fields
            .get(at + 1)
            .and_then(|field| field.parse::<u32>().ok())
            .ok_or_else(|| error!("{PORTS} is damaged"))?;
        fields[at + 1] = (offset as usize + ends[usize::from(line.starts_with("output"))]).to_string();
        text += &(fields.join(" ") + "\n");
    }
    let [inputs, outputs] =
        ["input", "output"].map(|side| member.get::<Vec<Partition>>(&format!("/{side}_data/partitions")));
    let (inputs, outputs, [events, _]) = (inputs?, outputs?, member.run()?);
    for Partition { plio, group, groups, .. } in inputs.iter().chain(&outputs) {
        text += &format!("turn {plio} group {group} groups {groups} events {}\n", events / groups.max(&1));
    }
    ends[0] = ends[0].saturating_add(member.get("/input_data/input_width")?);
    ends[1] = ends[1]
        .saturating_add(outputs.iter().map(|it| it.row_offset.saturating_add(it.logical_width)).max().unwrap_or(0));
    Ok(text)
}

/// The files of the project, and its manifest.
pub fn combine(members: &[Member]) -> Result<(Files, Json)> {
    let names: Vec<&str> = members.iter().map(|it| it.get("/graph/name")).try_collect()?;
    let device = check(members, &names)?;
    let runs: Vec<_> = members.iter().map(Member::run).try_collect()?;
    let (events, iterations) =
        (runs.iter().map(|run| run[0]).min().unwrap_or(1), runs.iter().map(|run| run[1]).max().unwrap_or(1));
    let (mut files, mut ports, mut ends, mut kernel_count) = (Files::new(), String::new(), [0; 2], 0);
    for (member, name, [_, own]) in itertools::izip!(members, &names, runs) {
        let renamed = |text: &str| {
            let stems = ["input", "output", "golden_output"].map(|stem| format!("testVectors/{stem}"));
            stems.iter().fold(text.to_owned(), |text, stem| text.replace(stem, &format!("{stem}_{name}")))
        };
        for (path, text) in member.files.iter().filter(|file| Member::needs(file.0) && file.0 != PORTS) {
            let (path, text) = match path {
                _ if path == HEADER => (format!("graph/{name}_graph.hpp"), renamed(text)),
                _ if path.starts_with("testVectors/input") => (renamed(path), repeated(text, own, iterations)),
                _ => (renamed(path), text.clone()),
            };
            ensure!(!files.contains_key(&path), "two projects have a file {path}; give them more distinct names");
            files.insert(path, text);
        }
        ports += &port_lines(member, &mut ends)?;
        kernel_count += member.tiles()?.len();
    }
    files.insert(
        PORTS.into(),
        format!("gaia-ports 1\nevents_per_iteration {events}\ninput_columns {}\n{ports}", ends[0]),
    );
    let data = json!({
        "name": DEFAULT_NAME, "members": names, "model": names::inert(&names.join(" + ")), "target": device.name,
        "part": device.part, "kernel_count": kernel_count, "iterations": iterations, "rtl": null,
        "board": null, "parameters": [],
    });
    files.insert(HEADER.into(), render(include_str!("../../templates/combined_graph.hpp.hbs"), &data)?);
    add_frame(data, &mut files)?;
    let models = names.iter().zip(members).map(|(name, member)| ((*name).to_owned(), member.manifest.clone()));
    Ok((
        files,
        json!({ "members": names, "models": serde_json::Map::from_iter(models), "aie_program": { "kernel_count": kernel_count } }),
    ))
}
