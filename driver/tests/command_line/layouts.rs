use serde_json::json;

use super::{Shell, assert_recorded};

#[test]
fn a_keras_chain_and_its_pytorch_twin_convert_nothing_between_layers() {
    let shell = Shell::new();
    let at_input = json!({
        "place": "input", "after": "image", "before": "conv1",
        "shape": [1, 2, 8, 6], "from_order": [0, 1, 2, 3], "to_order": [0, 2, 3, 1],
    });
    for (model, conversions) in [("cnn_nhwc", vec![]), ("cnn_nchw", vec![at_input])] {
        let data = format!("$DATA/{model}_input.csv");
        let manifest = shell.json(0, &format!("gaia_ml compile $DATA/{model}.onnx -o {model} --json"));
        assert_eq!(manifest["layout_conversions"], json!(conversions), "{model}");
        let log = shell.ok(&format!("cat {model}/compile.log"));
        assert_eq!(log.matches("Layout conversion from input 'image' to 'conv1'").count(), conversions.len(), "{log}");

        // A conversion would be a view, so the report agrees with what is compiled.
        let loops = shell.json(0, &format!("gaia_ml inspect $DATA/{model}.onnx --stage loop --json"));
        assert_eq!(loops["layout_conversions"], manifest["layout_conversions"]);
        let views = loops["loop_graph"]["operation_counts"]["loop.view"].as_u64().unwrap_or(0);
        assert_eq!(views as usize, conversions.len(), "{model}");

        shell.ok(&format!("make -C {model} hostsim INPUT={data}"));
        assert_recorded(&shell.ok(&format!("cat {model}/hostsim_output/output.csv")), model);
    }
}
