//! Runs `lit-tests/` as LLVM's lit does, with neither LLVM nor Python.
//!
//! RUN lines go to bash. This program is also their `FileCheck` and `not`, when it is started under those names.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};
use std::{env, fs, io};

use clap::Parser;
use itertools::Itertools;
use libtest_mimic::{Arguments, Failed, Trial};
use litcheck_filecheck::litcheck::{self, reporting::PrintDiagnostic};
use litcheck_filecheck::{Config, Test, source_file};

const SUFFIXES: [&str; 3] = ["mlir", "rules", "test"];
const PANIC_STATUS: i32 = 101;

fn main() -> ExitCode {
    let name = env::args_os().next().map(PathBuf::from).unwrap_or_default();
    let outcome = match name.file_name().and_then(|name| name.to_str()) {
        Some("FileCheck") => file_check(),
        Some("not") => not(),
        _ => return run_suite(),
    };
    outcome.map_or_else(
        |failure| {
            eprintln!("{}", failure.message().unwrap_or_default());
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

fn run_suite() -> ExitCode {
    let (suite, tools) = (root().join("lit-tests"), tempfile::tempdir().unwrap());
    for tool in ["FileCheck", "not"] {
        std::os::unix::fs::symlink(env::current_exe().unwrap(), tools.path().join(tool)).unwrap();
    }
    let programs = Path::new(env!("CARGO_BIN_EXE_gaia-opt")).parent().unwrap();
    let inherited = env::var_os("PATH").unwrap_or_default();
    let folders = [tools.path().to_owned(), programs.to_owned()].into_iter().chain(env::split_paths(&inherited));
    let path = env::join_paths(folders).unwrap();

    let mut trials = Vec::new();
    for file in test_files(&suite) {
        let (name, path) = (file.strip_prefix(&suite).unwrap().display().to_string(), path.clone());
        let skipped = !is_supported(&fs::read_to_string(&file).unwrap_or_default());
        trials.push(Trial::test(name, move || run_test(&file, &path)).with_ignored_flag(skipped));
    }
    for entry in fs::read_dir(suite.join("runner/Inputs")).unwrap() {
        let (file, path) = (entry.unwrap().path(), path.clone());
        let name = format!("runner/fails/{}", file.file_name().unwrap().display());
        trials.push(Trial::test(name, move || must_fail(&file, &path)));
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

fn test_files(folder: &Path) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        if path.is_dir() && !path.ends_with("Inputs") {
            files.extend(test_files(&path));
        } else if path.extension().is_some_and(|suffix| SUFFIXES.iter().any(|known| suffix == *known)) {
            files.push(path);
        }
    }
    files.sort();
    files
}

/// What follows `keyword` on each line that has it.
fn directives<'a>(text: &'a str, keyword: &'a str) -> impl Iterator<Item = &'a str> {
    text.lines().filter_map(move |line| Some(line.split_once(keyword)?.1.trim()))
}

/// `REQUIRES: mlir` and `UNSUPPORTED: mlir` follow the cargo feature.
fn is_supported(text: &str) -> bool {
    let excluding = if cfg!(feature = "mlir") { "UNSUPPORTED:" } else { "REQUIRES:" };
    directives(text, excluding).all(|feature| feature != "mlir")
}

fn run_lines(text: &str) -> Result<Vec<String>, Failed> {
    let (mut commands, mut pending) = (Vec::new(), String::new());
    for line in directives(text, "RUN:") {
        match line.strip_suffix('\\') {
            Some(start) => pending += &format!("{start} "),
            None => commands.push(std::mem::take(&mut pending) + line),
        }
    }
    match (pending.is_empty(), commands.is_empty()) {
        (false, _) => Err("the last RUN line ends with '\\'".into()),
        (_, true) => Err("the file has no RUN line".into()),
        _ => Ok(commands),
    }
}

fn substitute(command: &str, file: &Path, scratch: &Path) -> String {
    let (testdata, temporary) = (root().join("testdata"), scratch.join("test.tmp"));
    let paths = [("%testdata", &*testdata), ("%s", file), ("%S", file.parent().unwrap()), ("%t", &*temporary)];
    let replace = |text: &str| {
        paths.iter().fold(text.to_owned(), |text, (name, path)| text.replace(name, &path.to_string_lossy()))
    };
    command.split("%%").map(replace).collect::<Vec<_>>().join("%")
}

fn run_test(file: &Path, path: &OsString) -> Result<(), Failed> {
    let scratch = tempfile::tempdir()?;
    let commands = run_lines(&fs::read_to_string(file)?)?;
    let steps: Vec<_> =
        commands.iter().map(|line| format!("{{ {}; }}", substitute(line, file, scratch.path()))).collect();
    // Each command is announced, so that the last one shown is the one that failed.
    let script: String =
        steps.iter().map(|step| format!("echo '$ {}' >&2\n{step} || exit\n", step.replace('\'', r"'\''"))).collect();
    let mut shell = Command::new("bash");
    shell.args(["-o", "pipefail", "-c", &script]).current_dir(scratch.path()).stdin(Stdio::null());
    let output = shell.env("PATH", path).env_remove("RUST_LOG").output()?;
    let (out, errors) = (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
    if output.status.success() { Ok(()) } else { Err(format!("{out}{errors}{}", output.status).into()) }
}

/// The runner's own tests: each file must fail, with the text after its `FAILS:`.
fn must_fail(file: &Path, path: &OsString) -> Result<(), Failed> {
    let text = fs::read_to_string(file)?;
    let reason = directives(&text, "FAILS:").next().ok_or("the file has no FAILS line")?;
    match run_test(file, path) {
        Ok(()) => Err("it passed".into()),
        Err(failure) if failure.message().is_some_and(|message| message.contains(reason)) => Ok(()),
        Err(failure) => Err(failure),
    }
}

/// Succeeds if the command reports a failure. A crash or a panic is not a report.
fn not() -> Result<(), Failed> {
    let mut arguments = env::args_os().skip(1);
    let status = Command::new(arguments.next().ok_or("not: no command")?).args(arguments).status()?;
    match status.code() {
        Some(0) => Err("not: the command succeeded".into()),
        Some(PANIC_STATUS) | None => Err(format!("not: the command crashed ({status})").into()),
        Some(_) => Ok(()),
    }
}

#[derive(Parser)]
struct FileCheck {
    checks: PathBuf,
    #[arg(long)]
    input_file: Option<PathBuf>,
    #[command(flatten)]
    options: litcheck_filecheck::Options,
}

/// LLVM's FileCheck reads any run of blanks as one, in the checks and in the input. litcheck does not.
fn with_single_blanks(text: String) -> String {
    text.replace('\t', " ").chars().dedup_by(|a, b| *a == ' ' && *b == ' ').collect()
}

fn file_check() -> Result<(), Failed> {
    let is_long =
        |word: &str| word.len() > 3 && word.starts_with('-') && !word.starts_with("--") && !word.starts_with("-D");
    let flags = FileCheck::parse_from(env::args().map(|word| if is_long(&word) { format!("-{word}") } else { word }));
    let canonical = if flags.options.strict_whitespace { std::convert::identity } else { with_single_blanks };
    let text = canonical(flags.input_file.map_or_else(|| io::read_to_string(io::stdin()), fs::read_to_string)?);
    let config = Config { options: flags.options, ..Config::default() };
    let checks =
        source_file!(config, flags.checks.display().to_string(), canonical(fs::read_to_string(&flags.checks)?));
    match Test::new(checks, &config).verify(source_file!(config, "<input>".to_owned(), text.clone())) {
        Ok(_) => Ok(()),
        Err(report) => {
            let start: Vec<_> = text.lines().take(60).map(|line| format!("{line:.240}")).collect();
            let report = PrintDiagnostic::narrated(report);
            Err(format!("FileCheck failed:\n{report}\nThe input starts:\n{}", start.join("\n")).into())
        }
    }
}
