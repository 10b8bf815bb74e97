use std::fs;

use super::Shell;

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
        "a,b,c\n1.5,-2,0.25,\n\n,,\n3,0.001,-1,\n",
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
fn what_is_skipped_or_in_doubt_is_said() {
    let shell = Shell::new();
    assert!(shell.exits(0, &format!("printf 'a,b,c\n1,2,3' > rows.csv; {RUN}")).stderr.contains("taken as a header"));
    let numbered = shell.exits(0, &format!("printf '0,1,2\n1,2,3' > rows.csv; {RUN}"));
    assert!(numbered.stderr.contains("line 1 is read as an event") && numbered.stdout.lines().count() == 2);
    shell.refuses(&format!("{RUN} --simulation-events 3"), "--simulation-events is 3, but rows.csv has 2");
}
