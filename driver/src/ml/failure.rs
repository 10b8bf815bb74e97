//! Errors in gaia-ml's two forms, text and JSON.

use gaia_dialects::Error;
use gaia_dialects::ir::{Code, Diagnostic};
use itertools::Itertools;
use serde_json::{Value, json};

use crate::ir_file::show;

/// An error, and the stage that it stopped.
pub struct Failure {
    pub stage: String,
    pub error: Error,
}

pub trait During<T> {
    fn during(self, stage: &str) -> Result<T, Failure>;
}

impl<T> During<T> for Result<T, Error> {
    fn during(self, stage: &str) -> Result<T, Failure> {
        self.map_err(|error| Failure { stage: stage.to_owned(), error })
    }
}

impl Failure {
    /// JSON goes to standard output, and text to standard error.
    pub fn show(&self, json: bool) {
        if !json || super::print(&format!("{:#}\n", self.json())).is_err() {
            show(self.text());
        }
    }

    pub fn is_unsupported(&self) -> bool {
        self.error.0.iter().all(|diagnostic| diagnostic.code == Code::UnsupportedOp)
    }

    fn code(&self) -> &'static str {
        self.error.0.first().map_or(Code::CompileError, |diagnostic| diagnostic.code).name()
    }

    fn message(&self) -> String {
        match &self.error.0[..] {
            [only] => placed(only, only.headline()),
            all if self.is_unsupported() => format!("{} parts of the model are not supported", all.len()),
            all => format!("{} errors", all.len()),
        }
    }

    pub fn json(&self) -> Value {
        let diagnostics = self.error.0.iter().map(|diagnostic| diagnostic_json(diagnostic, &self.stage)).collect_vec();
        json!({ "error": { "code": self.code(), "stage": self.stage, "message": self.message(), "diagnostics": diagnostics } })
    }

    fn text(&self) -> String {
        let (stage, diagnostics) = (&self.stage, &self.error.0);
        let mut lines = vec![
            "GAIA-ML compiler error:".to_owned(),
            format!("  code: {}", self.code()),
            format!("  stage: {stage}"),
            format!("  message: {}", self.message()),
            "  diagnostics:".to_owned(),
        ];
        lines.extend(diagnostics.iter().map(|diagnostic| {
            let operation = operation(diagnostic).map(|id| format!(" operation={}", id.escape_debug()));
            let (severity, code) = (diagnostic.severity, diagnostic.code.name());
            let text = placed(diagnostic, diagnostic.message.clone());
            format!("    - [{severity}] {code} stage={stage}{}: {text}", operation.unwrap_or_default())
        }));
        let helps = diagnostics.iter().filter_map(|diagnostic| diagnostic.help.as_ref()).unique();
        lines.extend(helps.map(|help| format!("  help: {help}")));
        lines.join("\n") + "\n"
    }
}

pub fn diagnostic_json(diagnostic: &Diagnostic, stage: &str) -> Value {
    let mut entry = json!({
        "code": diagnostic.code.name(),
        "stage": stage,
        "severity": diagnostic.severity.to_string(),
        "message": placed(diagnostic, diagnostic.message.clone()),
    });
    for (key, value) in [("operation_id", operation(diagnostic)), ("help", diagnostic.help.clone())] {
        if let Some(value) = value {
            entry[key] = value.into();
        }
    }
    entry
}

fn operation(diagnostic: &Diagnostic) -> Option<String> {
    let names = &diagnostic.location.names;
    (!names.is_empty()).then(|| names.join(","))
}

/// A message after the place in a file, such as one of rules, that it is about.
fn placed(diagnostic: &Diagnostic, message: String) -> String {
    match &diagnostic.location.position {
        Some(position) => format!("{position}: {message}"),
        None => message,
    }
}
