//! Forests answer as the library that trained them.

use super::{Shell, assert_recorded};

#[test]
fn an_even_vote_goes_to_the_first_class_in_any_order_of_sums() {
    let shell = Shell::new();
    let model = "$DATA/forests/even_votes.onnx";
    let events = "$DATA/forests/even_votes_input.csv";
    for flags in ["", "--multi-tile forest_split --tile-output 3", "--schedule-implementation tree_traversal"] {
        let rows = shell.ok(&format!("gaia_ml run {model} --data-file {events} --stage aie1 {flags}"));
        assert_recorded(&rows, "forests/even_votes");
    }
    shell.ok(&format!("gaia_ml compile {model} -o out --data-file {events} --verify"));
    assert_recorded(&shell.ok("cat out/hostsim_output/output.csv"), "forests/even_votes");
}
