//! Lays out projects as the compiler does, and runs them.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

pub const ONE_TO_EIGHT: &str = "1,2,3,4,5,6,7,8";

pub fn crate_path(relative: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(relative)
}

fn copy_tree(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for entry in fs::read_dir(from).unwrap() {
        let entry = entry.unwrap();
        let target = to.join(entry.file_name());
        if entry.path().is_dir() {
            copy_tree(&entry.path(), &target);
        } else {
            fs::copy(entry.path(), target).unwrap();
        }
    }
}

pub fn write(project: &Path, relative: &str, text: &str) {
    let path = project.join(relative);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, text).unwrap();
}

/// Puts the emulation and the Makefile around one folder of test sources.
pub fn lay_out(sources: &str, project: &Path) {
    copy_tree(&crate_path("hostsim"), &project.join("hostsim"));
    copy_tree(&crate_path("tests/emulation").join(sources), project);
    let template = fs::read_to_string(crate_path("templates/Makefile.hbs")).unwrap();
    let data = serde_json::json!({ "part": "xcvp2802-vsva5601-2MHP-e-S", "stack_bytes": 1024 });
    write(project, "Makefile", &handlebars::Handlebars::new().render_template(&template, &data).unwrap());
}

/// What a command printed, and the results that it left.
#[derive(Debug)]
pub struct Outcome {
    pub succeeded: bool,
    pub printed: String,
    pub rows: Option<String>,
    pub counters: Option<String>,
}

impl Outcome {
    pub fn of(command: &mut Command, project: &Path) -> Self {
        let done = command.current_dir(project).output().unwrap();
        let result = |name| fs::read_to_string(project.join("hostsim_output").join(name)).ok();
        Self {
            succeeded: done.status.success(),
            printed: String::from_utf8_lossy(&[done.stdout, done.stderr].concat()).into_owned(),
            rows: result("output.csv"),
            counters: result("counters.json"),
        }
    }

    #[track_caller]
    pub fn gives(&self, rows: &str) -> &Self {
        assert!(self.succeeded, "{}", self.printed);
        assert_eq!(self.rows.as_deref().map(str::trim_end), Some(rows));
        self
    }

    #[track_caller]
    pub fn counts(&self, text: &str) -> &Self {
        assert!(self.counters.as_ref().unwrap().contains(text), "{self:?}");
        self
    }

    #[track_caller]
    pub fn refuses(&self, cause: &str) {
        assert!(!self.succeeded && self.rows.is_none(), "{self:?}");
        assert!(self.printed.contains(cause), "{}", self.printed);
    }
}

pub fn make(project: &Path, arguments: &[&str]) -> Outcome {
    let mut make = Command::new("make");
    Outcome::of(make.env_remove("MAKEFLAGS").args(arguments), project)
}

/// The one program that holds every graph under `cases/`.
fn cases_program() -> &'static Path {
    static PROGRAM: OnceLock<PathBuf> = OnceLock::new();
    PROGRAM.get_or_init(|| {
        let project = Path::new(env!("CARGO_TARGET_TMPDIR")).join("emulation-cases");
        if project.exists() {
            fs::remove_dir_all(&project).unwrap();
        }
        lay_out("cases", &project);
        let flags = "HOSTSIM_CXXFLAGS=-Wall -Wextra -Werror";
        let built = make(&project, &["-j2", "-fhostsim/build.mk", "HOSTSIM_CXX=g++", flags]);
        assert!(built.succeeded, "{}", built.printed);
        project.join("Work/hostsim/model")
    })
}

/// The text of ports.txt for the PLIOs `in` and `out`, each given as (count, wire).
pub fn ports(events: usize, input: (usize, usize), output: (usize, usize)) -> String {
    format!(
        "gaia-ports 1\nevents_per_iteration {events}\n\
         input in float32 offset 0 count {} wire {}\n\
         output out float32 offset 0 count {} wire {}\n",
        input.0, input.1, output.0, output.1
    )
}

/// Runs `NAME KNOB=VALUE...` on the event 1 to 8, unless `files` replace rows.csv or ports.txt.
pub fn case_with(spec: &str, files: &[(&str, &str)]) -> Outcome {
    let folder = tempfile::tempdir().unwrap();
    let project = folder.path();
    fs::create_dir(project.join("hostsim_output")).unwrap();
    for kernel in ["a", "b"] {
        write(project, &format!("kernels/{kernel}.cpp"), "");
    }
    write(project, "rows.csv", ONE_TO_EIGHT);
    write(project, "hostsim/ports.txt", &ports(1, (8, 8), (8, 8)));
    for (name, text) in files {
        write(project, name, text);
    }
    let mut words = spec.split(' ');
    let mut program = Command::new(cases_program());
    program
        .env_clear()
        .env("CASE", words.next().unwrap())
        .env("HOSTSIM_INPUT", "rows.csv")
        .envs(words.map(|knob| knob.split_once('=').unwrap()));
    Outcome::of(&mut program, project)
}

pub fn case(spec: &str) -> Outcome {
    case_with(spec, &[])
}

pub fn case_on(spec: &str, rows: &str) -> Outcome {
    case_with(spec, &[("rows.csv", rows)])
}

pub fn case_ported(spec: &str, ports: &str, rows: &str) -> Outcome {
    case_with(spec, &[("hostsim/ports.txt", ports), ("rows.csv", rows)])
}
