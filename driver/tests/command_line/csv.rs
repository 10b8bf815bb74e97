use std::fs;

use super::{Shell, assert_recorded, assert_same_files};

const RUN: &str = "gaia_ml run $DATA/tiny_mlp.onnx --data-file rows.csv";

#[test]
fn files_are_read_as_people_save_them() {
    let shell = Shell::new();
    let plain = "1.5,-2,0.25\n3,0.001,-1\n";
    fs::write(shell.path("rows.csv"), plain).unwrap();
    let expected = shell.ok(RUN);
    assert_eq!(expected.lines().count(), 2);
    let texts = [
        "\u{feff}1.5,-2,0.25\r\n3,0.001,-1\r\n",
        "1.5,-2,0.25\r3,1E-3,-1",
        "a,b,c\n1.5,-2,0.25,\n\n3,0.001,-1,\n",
        "Run of May, second half\n\"p, GeV\",eta,phi\n\"1.5\",\"-2\",\"0.25\"\n 3 , +.001 , \u{2212}1 \n",
        ",a,b,c\n0,1.5,-2,0.25\n1,3,0.001,-1\n",
        "1.5;-2;0.25\n3;0.001;-1\n",
        "sep=;\n1,5;-2;0,25\n3;0,001;-1\n",
        "1.5\t-2\t0.25\n3\t0.001\t-1\n",
        "# from numpy\n1.5e+00 -2.0e+00 2.5e-01\n3  0.001  -1\n",
    ];
    let utf16 = format!("\u{feff}{plain}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in texts.map(|text| text.as_bytes().to_vec()).into_iter().chain([utf16]) {
        fs::write(shell.path("rows.csv"), &bytes).unwrap();
        assert_eq!(shell.ok(RUN), expected, "{}", String::from_utf8_lossy(&bytes));
    }
}

#[test]
fn a_fault_is_named_by_file_line_and_column() {
    let shell = Shell::new();
    for (text, reason) in [
        ("", "rows.csv holds no events"),
        ("a,b,c\n", "rows.csv holds no events"),
        ("1,2,3\n\n4,five,6\n", "rows.csv, line 3, column 2: \"five\" is not a number"),
        ("1,x,3\n4,5,6\n", "rows.csv, line 1, column 2: \"x\" is not a number"),
        ("1,2,3\na,b,c\n", "rows.csv, line 2, column 1: \"a\" is not a number"),
        ("#N/A,2,3\n4,5,6\n", "rows.csv, line 1, column 1: \"#N/A\" is not a number"),
        ("1,2,3\n#DIV/0!,5,6\n", "rows.csv, line 2, column 1: \"#DIV/0!\" is not a number"),
        ("1,,3\n", "rows.csv, line 1, column 2: the cell is empty"),
        ("1,2,3\n,,\n4,5,6\n", "rows.csv, line 2: every cell is empty"),
        ("0,1,2\n4,5,6\n", "rows.csv, line 1: this line could be an event, or a header"),
        ("1,2\n", "rows.csv, line 1, column 3: found 2 values, but the model takes 3"),
        ("1,2,3,4,5\n", "rows.csv, line 1, column 4: found 5 values"),
        ("1,2,1e39\n", "rows.csv, line 1, column 3: 1e39 is too large for float32"),
        ("1,234;2;3\n", "rows.csv, line 1, column 1: \"1,234\" is not a number"),
    ] {
        fs::write(shell.path("rows.csv"), text).unwrap();
        shell.refuses(RUN, reason);
    }
}

#[test]
fn what_is_skipped_is_said() {
    let shell = Shell::new();
    assert!(shell.exits(0, &format!("printf 'a,b,c\n1,2,3' > rows.csv; {RUN}")).stderr.contains("taken as a header"));
    shell.refuses(&format!("{RUN} --simulation-events 3"), "--simulation-events is 3, but rows.csv has 1");
}

#[test]
fn columns_are_chosen_by_their_headings() {
    let shell = Shell::new();
    let expected = shell.ok(&format!("printf '1.5,-2,0.25' > rows.csv; {RUN}"));
    fs::write(shell.path("rows.csv"), "Phi,label,eta,pt\n0.25,top quark,-2,1.5\n").unwrap();
    assert_eq!(shell.ok(&format!("{RUN} --columns pt,eta,phi")), expected);
    shell.refuses(&format!("{RUN} --columns pt,eta,mass"), "rows.csv has no column \"mass\"");
    shell.refuses(&format!("{RUN} --columns pt"), "--columns: 1 columns are named, but the model takes 3");
}

#[test]
fn the_golden_file_is_found_under_both_names() {
    let shell = Shell::new();
    let compile = "gaia_ml compile $DATA/tiny_mlp.onnx -o out --force --json --data-file";
    let golden = |flags: &str| shell.json(0, &format!("{compile} {flags}"))["input_data"]["golden_output"].clone();
    shell.ok("cp $DATA/tiny_mlp_input.csv a_input.csv; cp a_input.csv b.csv; cp a_input.csv c.csv");
    shell.ok("(echo 'p;q'; tr ',.' ';,' < $DATA/tiny_mlp_output.csv) > a_output.csv");
    shell.ok("sed '1s/^[^,]*/42/' $DATA/tiny_mlp_output.csv > b_output.csv; head -n 2 b_output.csv > c_output.csv");
    assert_eq!(golden("a_input.csv --verify"), "a_output.csv");
    assert_eq!(golden("c.csv --simulation-events 2"), "c_output.csv");
    assert_eq!(golden("c.csv"), "interpreter");
    assert!(shell.ok("cat out/compile.log").contains("the golden file is not used: c_output.csv has 2 rows"));

    let failed = shell.json(1, &format!("{compile} b.csv --verify"));
    assert!(failed["verification"]["message"].as_str().unwrap().ends_with("but b_output.csv gives 42.0"));
    assert_eq!(shell.ok("head -n 1 out/testVectors/golden_output.csv").trim().parse(), Ok(42.0));
}

#[test]
fn long_files_stream_into_the_same_vectors() {
    let shell = Shell::new();
    // More events than are held in memory, in rounds of three.
    shell.ok("awk '{ rows = rows $0 \"\\n\" } END { for (i = 0; i < 5001; i++) printf \"%s\", rows }' $DATA/two_heads_input.csv > long.csv");
    fs::write(shell.path("plan.json"), r#"{"graph": {"replicas": 3}}"#).unwrap();
    let compile = "gaia_ml compile $DATA/two_heads.onnx --plio-bits 64 --layer-config plan.json --force";
    shell.ok(&format!("{compile} -o short --data-file long.csv --simulation-events 12"));
    shell.ok(&format!("cp -r short long; cat long.csv | {compile} -o long --data-file /dev/stdin --verify"));
    let manifest = shell.json(0, "cat long/manifest.json");
    assert_eq!(manifest["input_data"]["event_count"], 4 * 5001);
    assert_eq!(manifest["provenance"]["input_data_sha256"], shell.ok("sha256sum long.csv")[..64]);
    let mut expected = shell.tree("short/testVectors");
    for text in expected.values_mut() {
        let header =
            if text.starts_with(b"CMD") { text.iter().position(|&byte| byte == b'\n').unwrap() + 1 } else { 0 };
        *text = [&text[..header], &text[header..].repeat(5001 / 3)].concat();
    }
    assert_same_files(&shell.tree("long/testVectors"), &expected);
    assert_recorded(&shell.ok("gaia_ml run $DATA/two_heads.onnx --data-file long.csv | tail -n 4"), "two_heads");
    shell
        .refuses("echo 1,x >> long.csv; gaia_ml run $DATA/two_heads.onnx --data-file long.csv", "line 20005, column 2");
}
