//! Compiles the ONNX schema. protox stands in for `protoc`.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=src/onnx/onnx.proto");
    let schema = protox::compile(["onnx.proto"], ["src/onnx"])?;
    // Weights then stay slices of the file's bytes, with no copy.
    Ok(prost_build::Config::new().bytes(["."]).compile_fds(schema)?)
}
