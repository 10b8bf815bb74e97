//! Rows, PLIO files and ports.txt.

use super::harness::*;

#[test]
fn rows_are_padded_and_the_last_round_is_filled() {
    let ports = ports(2, (2, 8), (3, 8));
    case_ported("round_of_two", &ports, "\u{feff}1, 2\r\n\n3,4\n+5,6e0")
        .gives("1,2,0\n3,4,0\n5,6,0")
        .counts(r#""events": 4,"#);
    case_ported("round_of_two", &ports, "").gives("").counts(r#""events": 0,"#);
}

#[test]
fn slices_are_dealt_to_their_ports() {
    let sliced = |offset| {
        let more =
            format!("input in2 float32 offset 2 count 3 wire 8\noutput out2 float32 offset {offset} count 3 wire 8\n");
        case_ported("sliced", &(ports(1, (3, 8), (2, 8)) + &more), "1,2,3,4,5")
    };
    sliced(2).gives("1,2,3,4,5");
    sliced(1).refuses("both give output column 1");
    sliced(3).refuses("no PLIO gives output column 2");
}

#[test]
fn a_bad_row_is_located() {
    for (row, cause) in [
        ("1,2,3", "found 3 values, expected 8"),
        ("1,2,3,4,5,6,7,8,9", "found 9 values, expected 8"),
        ("1,2,3,4,5,6,7,8,", "column 9, '', is not a number"),
        ("1,x%s", "column 2, 'x%s', is not a number"),
        ("1;2", "column 1, '1;2', is not a number"),
        ("1e39", "column 1, '1e39', is too large for float32"),
        ("1,\0", "not text"),
    ] {
        case_on("identity", &format!("{ONE_TO_EIGHT}\n\n{row}\n")).refuses(&format!("rows.csv, row 3: {cause}"));
    }
    case("identity HOSTSIM_INPUT=absent.csv").refuses("cannot read absent.csv");
    case("identity HOSTSIM_INPUT=kernels").refuses("cannot read kernels");
}

fn from_file(knobs: &str, text: &str) -> Outcome {
    case_with(&format!("identity HOSTSIM_INPUT= {knobs}"), &[("input.txt", text), ("input.csv", text)])
}

const WIDE_HEADER: &str = "CMD, D, D, D, D, TLAST, TKEEP\n";

#[test]
fn plio_files_are_read_at_each_width() {
    from_file("BITS=32", "1\n2\n3\n4\n5\n6\n7\nTLAST\n8\n").gives(ONE_TO_EIGHT);
    from_file("BITS=64", "1 2\n3  4 \n5 6\n7 8\n").gives(ONE_TO_EIGHT);
    from_file("BITS=128", "1 2 3 4\nTLAST\n5\nTLAST\n6 7 8\n").gives(ONE_TO_EIGHT);
    from_file("CSV=1", "CMD,D,TLAST,TKEEP\nDATA:7,1,0,-1\nSTALL:3\nCOMMENT,x\nDATA,2,1,-1\n").gives("1,1,1,1,1,1,1,2");
    let beats = "DATA, 1, 2, 3, 4, 0, -1\nDATA, 5, , , , 1, 0x000F\nDATA, 6, 7, 8, 0, 1, 4095\n";
    from_file("CSV=1 BITS=128", &format!("{WIDE_HEADER}{beats}")).gives(ONE_TO_EIGHT);
}

#[test]
fn bad_plio_files_are_refused() {
    from_file("BITS=64", "1 2\n3\n").refuses("input.txt, row 2: found 1 values, but a 64-bit beat has 2");
    from_file("BITS=128", "1 2 3 4\n").refuses("holds 4 samples, but run(1) takes 8");
    from_file("BITS=128", &"1 2 3 4\n".repeat(3)).refuses("holds 12 samples");
    from_file("CSV=1", WIDE_HEADER).refuses("input.csv, row 1: expected the header");
    for (beat, cause) in [
        ("DATA,1,2", "expected 4 values"),
        ("DAT,1,2,3,4", "'DAT' is not DATA"),
        ("DATA:x,1,2,3,4", "'x' is not a count"),
        ("DATA:999999999,1,2,3,4", "the beat is repeated more often"),
        ("DATA,1,2,3,4,0,15", "TKEEP must keep"),
    ] {
        from_file("CSV=1 BITS=128", &format!("{WIDE_HEADER}{beat}")).refuses(&format!("row 2: {cause}"));
    }
}

#[test]
fn a_bad_ports_file_is_refused() {
    for (old, new, cause) in [
        ("ports 1", "ports 2", "row 1: expected 'gaia-ports 1'"),
        ("iteration 1", "iteration 0", "row 2: expected 'events_per_iteration"),
        ("float32", "int4", "row 3: the sample types are"),
        ("wire 8", "wire 8 scale 1", "row 3: a float32 port has nothing after"),
        ("offset 0", "offset", "row 3: expected 'input|output"),
        ("wire 8", "wire 4", "row 3: wire must be"),
        ("input in", "input other", "no input PLIO named other"),
        ("output out", "input in", "row 4: PLIO in is listed twice"),
        ("output out float32 offset 0 count 8 wire 8", "", "does not list PLIO out"),
    ] {
        case_ported("identity", &ports(1, (8, 8), (8, 8)).replace(old, new), ONE_TO_EIGHT).refuses(cause);
    }
}
