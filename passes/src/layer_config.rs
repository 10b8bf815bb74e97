//! The option `layer-config`: a JSON file of choices by layer. Each reader takes the part that it needs.

use gaia_dialects::ir::Code;
use gaia_dialects::{Error, Result, ensure, error};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::{Options, PassDef};

pub const OPTION: &str = "layer-config";
/// The file's `format`, which it may leave out.
pub const FORMAT: u32 = 1;

pub fn with_option(pass: PassDef) -> PassDef {
    pass.option(OPTION, "", "A JSON file that pins choices by layer, such as a project's layer_config.json.")
}

/// The file that the option names, or with no file the default.
pub fn read<T: DeserializeOwned + Default>(options: &Options) -> Result<T> {
    let Some(path) = options.all(OPTION).last() else { return Ok(T::default()) };
    load(path).map_err(|error| in_file(error, options))
}

/// Names the file in an error about what it says.
pub fn in_file(error: Error, options: &Options) -> Error {
    error.context(options.all(OPTION).last().unwrap_or_default().escape_debug())
}

pub fn load<T: DeserializeOwned>(path: &str) -> Result<T> {
    #[derive(Deserialize)]
    #[serde(expecting = "an object")]
    struct Header {
        format: Option<u32>,
    }
    let text = std::fs::read_to_string(path)
        .map_err(|cause| error!("cannot read it: {cause}").code(Code::CompileException))?;
    let Header { format } = parse(&text)?;
    ensure!(format.is_none_or(|format| format == FORMAT), "this release reads format {FORMAT} of layer-config files");
    parse(&text)
}

fn parse<T: DeserializeOwned>(text: &str) -> Result<T> {
    serde_json::from_str(text.trim_start_matches('\u{feff}'))
        .map_err(|cause| error!("{cause}").code(Code::CompileException))
}
