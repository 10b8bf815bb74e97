//! The flags that name a model.

use std::path::PathBuf;

use clap::Args;
use gaia_dialects::onnx::Model;

use super::failure::{During, Failure};
use crate::import::ImportFlags;

#[derive(Args)]
pub struct ModelFlags {
    /// The ONNX file
    #[arg(value_name = "MODEL")]
    pub path: PathBuf,
    #[command(flatten)]
    pub import: ImportFlags,
    /// Have inspect list the tensors that the file gives no shape as dynamic. Compilation needs no stored shapes
    #[arg(long)]
    pub no_shape_inference: bool,
}

impl ModelFlags {
    pub fn open(&self) -> Result<Model, Failure> {
        Model::open(&self.path).during("import")
    }
}
