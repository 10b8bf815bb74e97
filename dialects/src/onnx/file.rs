//! Reads an ONNX file into memory.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use prost::Message;
use prost::bytes::Bytes;

use super::{file_limits, proto};
use crate::ir::Code;
use crate::{Error, Result, ensure, error};

/// No protobuf message is larger.
const MAX_FILE_BYTES: u64 = 1 << 31;

/// A decoded ONNX file.
#[derive(Clone)]
pub struct Model {
    pub(super) graph: proto::Graph,
    pub(super) opsets: Vec<proto::Opset>,
    pub(super) functions: Vec<proto::Function>,
    /// Where external data is looked for.
    pub(super) folder: PathBuf,
    bytes: Bytes,
}

impl Model {
    pub fn open(path: &Path) -> Result<Self> {
        let name = path.display().to_string();
        let file = File::open(path).map_err(|cause| unreadable(&name, cause))?;
        if file.metadata().is_ok_and(|metadata| metadata.len() >= MAX_FILE_BYTES) {
            return Err(too_large(&name));
        }
        let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty());
        Self::read(&name, file, folder.unwrap_or(Path::new(".")))
    }

    /// `name` is what errors call the source, and `folder` holds the model's external data.
    pub fn read(name: &str, source: impl Read, folder: &Path) -> Result<Self> {
        let mut bytes = Vec::new();
        source.take(MAX_FILE_BYTES).read_to_end(&mut bytes).map_err(|cause| unreadable(name, cause))?;
        if bytes.len() as u64 == MAX_FILE_BYTES {
            return Err(too_large(name));
        }
        file_limits::check(&bytes).map_err(|error| {
            error.context(format_args!("{name} is beyond the limits of GAIA")).code(Code::CompileException)
        })?;
        let bytes = Bytes::from(bytes);
        let (graph, proto::Model { opsets, functions, .. }) =
            decode(&bytes).map_err(|error| error.context(name).help(advice(&bytes)).code(Code::CompileException))?;
        Ok(Self { graph, opsets, functions, folder: folder.to_owned(), bytes })
    }

    /// The file as it was read.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub fn name(&self) -> &str {
        Some(self.graph.name()).filter(|name| !name.is_empty()).unwrap_or("model")
    }

    /// The version at which the model imports a domain, or else its functions do. The format has them all agree.
    pub(super) fn opset(&self, domain: &str) -> Option<i64> {
        let mut lists = std::iter::once(&self.opsets).chain(self.functions.iter().map(|function| &function.opsets));
        lists.find_map(|opsets| {
            opsets.iter().filter(|opset| plain_domain(opset.domain()) == domain).map(proto::Opset::version).max()
        })
    }

    /// The graph's inputs, less the initializers that older files list among them.
    pub(super) fn inputs(&self) -> Vec<&proto::ValueInfo> {
        let sparse = self.graph.sparse_initializers.iter().filter_map(|sparse| sparse.values.as_ref());
        let weights: rustc_hash::FxHashSet<_> =
            self.graph.initializers.iter().chain(sparse).map(proto::Tensor::name).collect();
        self.graph.inputs.iter().filter(|input| !weights.contains(input.name())).collect()
    }
}

impl proto::Node {
    /// Its name, or for a node without one its operator and first output.
    pub(super) fn label(&self) -> String {
        match self.name() {
            "" => format!("{}_{}", self.op_type(), self.outputs.first().map_or("", String::as_str)),
            name => name.to_owned(),
        }
    }
}

impl proto::ValueInfo {
    pub(super) fn tensor(&self) -> Option<&proto::TensorType> {
        self.value_type.as_ref()?.tensor.as_ref()
    }

    pub(super) fn dims(&self) -> Option<&[proto::Dimension]> {
        Some(&self.tensor()?.shape.as_ref()?.dims)
    }
}

/// The default domain has two spellings.
pub(super) fn plain_domain(domain: &str) -> &str {
    if domain == "ai.onnx" { "" } else { domain }
}

fn decode(bytes: &Bytes) -> Result<(proto::Graph, proto::Model)> {
    ensure!(!bytes.is_empty(), "the file is empty");
    let mut model = proto::Model::decode(bytes.clone()).map_err(|cause| {
        tracing::debug!(%cause, "protobuf decoding failed");
        error!("not an ONNX model, or a truncated one: its {} bytes do not decode", bytes.len())
    })?;
    let graph = model.graph.take().ok_or_else(|| error!("not an ONNX model, or a truncated one: it has no graph"))?;
    ensure!(!model.opsets.is_empty(), "not an ONNX model, or a truncated one: it imports no opset");
    Ok((graph, model))
}

fn advice(bytes: &[u8]) -> &'static str {
    if bytes.starts_with(b"version https://git-lfs") {
        "this is a Git LFS pointer; fetch the model with `git lfs pull`"
    } else if bytes.starts_with(b"PK\x03\x04") || bytes.starts_with(b"\x89HDF") {
        "this looks like a PyTorch or Keras checkpoint; export it to ONNX"
    } else {
        "export or copy the model again, as a binary .onnx file"
    }
}

fn unreadable(name: &str, cause: std::io::Error) -> Error {
    error!("cannot read {name}: {cause}").code(Code::CompileException)
}

fn too_large(name: &str) -> Error {
    error!("{name}: an ONNX file cannot be 2 GiB or larger")
        .help("save the weights as external data")
        .code(Code::CompileException)
}
