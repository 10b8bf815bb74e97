//! What a run of aiesimulator left in a project.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use gaia_dialects::Result;
use itertools::Itertools;
use serde::Serialize;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::generated::{OutputPort, SIMULATOR_OUTPUT, unreadable};
use super::{Comparison, GeneratedProject, ToleranceFlags};
use crate::ir_file;

/// Ties the simulator's output to the project that it was made from, once that project has been replaced.
const EARLIER: &str = "earlier_project.json";
const LOGS: [&str; 3] = ["AIESimulator.log", "aiesim.log", "aie_compile.log"];

pub struct Simulation {
    /// Of the values that are there.
    pub values: Comparison,
    /// What is wrong with the output.
    pub failures: Vec<String>,
    /// What it lacks.
    pub missing: Vec<String>,
    pub has_all_values: bool,
    /// Only if nothing is missing.
    pub timing: Option<Timing>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Timing {
    /// Without those that fill the last round.
    pub event_count: usize,
    /// From the start of the simulation, so the graph's start-up is in it.
    pub first_output_us: f64,
    /// The mean gap between events.
    pub steady_state_ii_us: Option<f64>,
    /// Whether the gaps span whole rounds of the replicas. If not, the true interval may be longer.
    pub whole_rounds: bool,
    pub simulation_artifacts_sha256: String,
    pub toolchain: Option<String>,
}

impl Simulation {
    /// An error means that a file could not be read. One that is absent or ends early is `missing`.
    pub fn read(project: &GeneratedProject, tolerance: ToleranceFlags) -> Result<Self> {
        let values = Comparison::new(project, tolerance)?;
        let mut run = Self { values, failures: vec![], missing: vec![], has_all_values: false, timing: None };
        let (paths, absent): (Vec<_>, Vec<_>) = project.ports.iter().map(OutputPort::simulated).partition_result();
        if let Some(path) = absent.first() {
            run.missing.push(format!("{} is absent or empty; run `make aiesim` in the project", path.display()));
            return Ok(run);
        }
        let artifacts = digest(&paths)?;
        if is_of_earlier_project(project, &artifacts) {
            let folder = project.folder.join(SIMULATOR_OUTPUT);
            run.missing
                .push(format!("{} is from the project that this one replaced; run `make aiesim`", folder.display()));
            return Ok(run);
        }
        run.has_all_values = true;
        let ends: Vec<_> =
            paths.iter().enumerate().map(|(index, path)| run.read_port(project, index, path)).try_collect()?;
        run.failures.splice(..0, run.values.fault());
        if run.missing.is_empty() {
            let latest = |event| {
                let own = project
                    .ports
                    .iter()
                    .zip(&ends)
                    .filter_map(|(port, ends)| Some(ends.get(port.turn.own(event)?).copied()));
                own.reduce(|a, b| Some(a?.max(b?)))?
            };
            let times = (0..).map_while(|event: usize| latest(event)).map(|time| time / 1e3).collect_vec();
            let (steady_state_ii_us, whole_rounds) = interval(&times, project.round);
            run.timing = Some(Timing {
                event_count: project.events,
                first_output_us: times[0],
                steady_state_ii_us,
                whole_rounds,
                simulation_artifacts_sha256: artifacts,
                toolchain: LOGS.iter().find_map(|log| toolchain(&project.folder.join(log))),
            });
        }
        Ok(run)
    }

    /// Compares a port's values, and gives the time of each event's last sample.
    fn read_port(&mut self, project: &GeneratedProject, index: usize, path: &Path) -> Result<Vec<f64>> {
        let port = &project.ports[index];
        let most = port.turn.share(project.events.next_multiple_of(project.round)).saturating_mul(port.wire);
        let (mut golden, mut ends, mut count) = (port.samples(&port.golden)?, Vec::new(), 0);
        let name = path.file_name().unwrap_or_default().display();
        for sample in port.samples(path)? {
            if count == most {
                self.failures.push(format!("{name} has more than the {most} samples that the graph gives"));
                break;
            }
            let (sample, event, place) = (sample?, count / port.wire, count % port.wire);
            if let Some(want) = golden.next().transpose()?.filter(|_| place < port.logical) {
                self.values.add([index, place], sample.value, want.value, || {
                    format!("value {} of event {} in {name}", place + 1, port.turn.event(event) + 1)
                });
            }
            if place + 1 == port.wire && ends.len() == event {
                ends.extend(sample.time_ns);
            }
            count += 1;
        }
        let (found, events) = (count / port.wire, port.turn.share(project.events));
        if found < events {
            self.has_all_values = false;
            self.missing.push(format!("{name} ends after {found} of {events} events; did the simulation stall?"));
        } else if ends.len() < events {
            self.missing.push(format!("{name} lacks time stamps; simulate without --output-time-stamp=no"));
        }
        Ok(ends)
    }
}

/// The mean gap, and whether it is over whole rounds. Replicas answer in bursts, so only those are steady.
fn interval(times: &[f64], round: usize) -> (Option<f64>, bool) {
    let last = times.len() - 1;
    let gaps = if last < round { last } else { last / round * round };
    let mean = (times[last] - times[last - gaps]) / gaps as f64;
    ((mean > 0.0).then_some(mean), last >= round)
}

fn digest(paths: &[PathBuf]) -> Result<String> {
    let mut all = Sha256::new();
    for path in paths {
        let mut one = Sha256::new();
        File::open(path)
            .and_then(|mut file| io::copy(&mut file, &mut one))
            .map_err(|cause| unreadable(path, &cause))?;
        all.update(one.finalize());
    }
    Ok(hex::encode(all.finalize()))
}

/// The release that a log's banner names, as in `v2024.2`.
fn toolchain(log: &Path) -> Option<String> {
    let is_release = |word: &&str| {
        let parts = word.strip_prefix("20").and_then(|rest| rest.split_once('.'));
        parts.is_some_and(|(year, rest)| {
            year.len() == 2 && rest.len() <= 3 && word.replace('.', "").parse::<u32>().is_ok()
        })
    };
    BufReader::new(File::open(log).ok()?.take(1 << 16)).lines().map_while(Result::ok).find_map(|line| {
        let release =
            line.split([' ', '/', '(', ')', ',']).filter_map(|word| word.strip_prefix('v')).find(is_release)?;
        Some(format!("Vitis {release}"))
    })
}

/// The fingerprint of the replaced project that these artefacts came from.
fn earlier_fingerprint(folder: &Path, artifacts: &str) -> Option<String> {
    let mark: Value = serde_json::from_slice(&fs::read(folder.join(SIMULATOR_OUTPUT).join(EARLIER)).ok()?).ok()?;
    mark["fingerprint"].as_str().filter(|_| mark["simulation_artifacts_sha256"] == artifacts).map(str::to_owned)
}

fn is_of_earlier_project(project: &GeneratedProject, artifacts: &str) -> bool {
    earlier_fingerprint(&project.folder, artifacts).is_some_and(|earlier| earlier != project.identity.fingerprint())
}

/// For a project that is about to be replaced. Another plan for its model has the same golden values, so nothing
/// else would tell that the times left here are not that plan's.
pub fn mark_earlier_simulation(folder: &Path) -> Result<()> {
    let output = folder.join(SIMULATOR_OUTPUT);
    let Some(project) = output.is_dir().then(|| GeneratedProject::open(folder).ok()).flatten() else { return Ok(()) };
    let Ok(paths) = project.ports.iter().map(OutputPort::simulated).collect::<Result<Vec<_>, _>>() else {
        return Ok(());
    };
    let artifacts = digest(&paths)?;
    let fingerprint = earlier_fingerprint(folder, &artifacts).unwrap_or_else(|| project.identity.fingerprint());
    let mark = json!({ "format": 1, "fingerprint": fingerprint, "simulation_artifacts_sha256": artifacts });
    ir_file::write(&output.join(EARLIER), format!("{mark:#}\n").as_bytes())
}

#[cfg(test)]
mod tests {
    use super::interval;

    #[test]
    fn the_interval_is_taken_over_whole_rounds() {
        assert_eq!(interval(&[5.0], 1), (None, false));
        assert_eq!(interval(&[5.0, 6.0, 9.0], 1), (Some(2.0), true));
        // Two replicas answer together every 10.
        assert_eq!(interval(&[5.0, 6.0, 15.0, 16.0], 2), (Some(5.0), true));
        assert_eq!(interval(&[5.0, 6.0], 2), (Some(1.0), false));
        assert_eq!(interval(&[5.0, 5.0], 1), (None, true));
    }
}
