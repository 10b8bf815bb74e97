//! Integer arithmetic, and integer samples on the wire.

use super::harness::*;

const ZEROS: &str = "0,0,0,0,0,0,0,0";

/// ports.txt with eight declared samples each way, each port given as (type, wire).
fn typed(input: (&str, usize), output: (&str, usize), conversion: &str) -> String {
    format!(
        "gaia-ports 1\nevents_per_iteration 1\n\
         input in {} offset 0 count 8 wire {} {conversion}\n\
         output out {} offset 0 count 8 wire {} {conversion}\n",
        input.0, input.1, output.0, output.1
    )
}

fn unscaled(spec: &str, input: (&str, usize), output: (&str, usize), rows: &str) -> Outcome {
    case_ported(spec, &typed(input, output, "scale 1 zero_point 0"), rows)
}

fn int32(spec: &str, rows: &str) -> Outcome {
    unscaled(spec, ("int32", 8), ("int32", 8), rows)
}

#[test]
fn the_constants_of_mmul_shapes_give_matrix_products() {
    let seeds: String = (0..100).map(|seed| format!("{seed},1,1,1,1,1,1,1\n")).collect();
    let none_wrong = [ZEROS; 100].join("\n");
    int32("byte_products", &seeds).gives(&none_wrong).counts(r#""vector_ops": 1200,"#);
    int32("wide_products", &seeds).gives(&none_wrong).counts(r#""vector_ops": 1100,"#);
}

#[test]
fn selections_follow_the_manual() {
    int32("manual_square", ONE_TO_EIGHT).gives("1508,914,300,102,300,102,300,102");
    int32("manual_square XSTART=18", ONE_TO_EIGHT).gives("126,2700,2118,1920,2118,1920,2118,1920");
    int32("byte_lanes_of_z", ONE_TO_EIGHT).gives("0,2,0,2,2,4,2,4");
    int32("byte_lanes_of_z HALF=1", ONE_TO_EIGHT).gives("4,6,4,6,6,8,6,8");
    int32(&format!("byte_lanes_of_z SQUARE={}", 0x1023), ONE_TO_EIGHT).gives("3,0,3,0,5,2,5,2");
    int32("reversed", ONE_TO_EIGHT).gives("8,7,6,5,4,3,2,1");
    for (spec, cause) in [
        ("manual_square XSTART=1", "xstart 1 and xstep 0 must be multiples of 2 for int16"),
        ("manual_square XSTEP=3", "xstep 3 must be multiples of 2"),
        ("manual_square SQUARE=4", "xsquare 0x4 is not four digits from 0 to 3"),
        ("odd_byte_step XSTEP=2", "xstep 2 must be multiples of 4 for int8"),
        ("odd_byte_step ZSTEP=1", "zstep 1 must be multiples of 2"),
    ] {
        int32(spec, ONE_TO_EIGHT).refuses(cause);
    }
}

#[test]
fn lanewise_operations_take_integers() {
    int32("rectified", "-4,-1,0,1,3,4,5,-9").gives("0,0,0,1,3,7,7,0");
    unscaled("narrow_lanes", ("int32", 8), ("int8", 32), "-9,1030,0,0,0,0,0,0").gives("-1,-1,-1,-1,3,2,50,50");
}

/// What srs makes of `value / 2^down`, worked out in floating point.
fn narrowed(value: i64, down: i32, rounding: usize, saturation: usize, (low, high): (i64, i64)) -> i64 {
    let exact = value as f64 / 2f64.powi(down);
    let (below, above) = (exact.floor(), exact.ceil());
    let (towards_zero, even) = (exact.trunc(), exact.round_ties_even());
    let on_a_tie = [below, above, above, below, exact.round(), towards_zero, even, below + above - even];
    let rounded = if rounding < 2 || exact - below == 0.5 { on_a_tie[rounding] } else { exact.round() } as i64;
    match saturation {
        0 => (rounded - low).rem_euclid(high - low + 1) + low,
        1 => rounded.clamp(low, high),
        _ => rounded.clamp(low.max(-high), high),
    }
}

#[test]
fn accumulators_narrow_under_every_mode() {
    let values: Vec<i64> = [0, 512, 1024, 131_072]
        .iter()
        .flat_map(|edge| (-8..8).flat_map(move |near| [near + edge, near - edge]))
        .collect();
    let rows = |values: &[i64]| {
        let row = |eight: &[i64]| eight.iter().map(i64::to_string).collect::<Vec<_>>().join(",");
        values.chunks(8).map(row).collect::<Vec<_>>().join("\n")
    };
    for (name, wire, range) in [("int8", 16, (-128, 127)), ("uint8", 16, (0, 255)), ("int16", 8, (-32768, 32767))] {
        for (rounding, saturation) in (0..8).flat_map(|rounding| [0, 1, 3].map(|saturation| (rounding, saturation))) {
            let expected: Vec<_> =
                values.iter().map(|&value| narrowed(value, 2, rounding, saturation, range)).collect();
            let spec = format!("to_{name} UP=20 DOWN=22 ROUND={rounding} SATURATE={saturation}");
            unscaled(&spec, ("int32", 8), (name, wire), &rows(&values)).gives(&rows(&expected));
        }
    }
    int32("to_int32 UP=60 DOWN=62 ROUND=6", "-10,-6,-5,0,5,6,7,10").gives("-2,-2,-1,0,1,2,2,2");
    int32("to_int32 DOWN=-1", ONE_TO_EIGHT).gives("2,4,6,8,10,12,14,16");
    int32("to_int32 UP=40 SATURATE=1", "-1,1,0,0,0,0,0,0").gives("-2.14748365e+09,2.14748365e+09,0,0,0,0,0,0");
    int32("to_int32 DOWN=63", ZEROS).refuses("a shift of 63 bits is outside -1 to 62");
    int32("to_int32 UP=-2", ZEROS).refuses("a shift of -2 bits");
}

#[test]
fn an_accumulator_that_overflows_is_trapped() {
    int32("squared TIMES=2", "0,1073741824,0,0,0,0,0,0").gives("0,-128,0,0,0,0,0,0");
    int32("squared TIMES=2", "0,-1073741824,0,0,0,0,0,0").refuses("lane 1 overflows its 48-bit accumulator");
    int32("to_int32 UP=62 DOWN=62", "131071,-131072,0,0,0,0,0,0").gives("131071,-131072,0,0,0,0,0,0");
    int32("to_int32 UP=62", "0,0,131072,0,0,0,0,0").refuses("lane 2 overflows its 80-bit accumulator");
}

#[test]
fn only_a_zero_factor_hides_an_undefined_lane() {
    let bytes = |spec| unscaled(spec, ("int32", 8), ("int8", 16), ONE_TO_EIGHT);
    int32("undefined_column", ONE_TO_EIGHT).gives(ONE_TO_EIGHT);
    int32("undefined_bytes", ONE_TO_EIGHT).gives(ZEROS);
    bytes("undefined_column_bytes").gives(ONE_TO_EIGHT);
    for outcome in [
        int32("undefined_column FACTOR=1", ONE_TO_EIGHT),
        int32("undefined_bytes FACTOR=1", ONE_TO_EIGHT),
        bytes("undefined_column_bytes FACTOR=1"),
    ] {
        outcome.refuses("an undefined lane reached sample 0 of event 0");
    }
}

#[test]
fn every_bit_pattern_is_an_integer() {
    // These make 0x7fdead5b and 0xffdead5b, which mark an undefined float.
    for row in ["32734,0,0,0,0,0,0,0", "-34,0,0,0,0,0,0,0"] {
        int32("any_bits", row).gives(row);
    }
    // Then a signalling NaN and a subnormal.
    let row = "-21157,32734,-21157,-34,1,32640,1,0";
    unscaled("bits_as_floats", ("int16", 16), ("int16", 16), row).gives(row);
}

#[test]
fn integer_cascades_keep_their_width() {
    int32("cascade_48", ONE_TO_EIGHT).gives(ONE_TO_EIGHT);
    int32("cascade_80", ONE_TO_EIGHT).gives(ONE_TO_EIGHT);
    int32("cascade_mixed", ONE_TO_EIGHT).refuses("joins a cascade of acc48 to one of acc80");
}

#[test]
fn the_host_quantises_rows_and_restores_them() {
    let run = |name: &str, wire, conversion| {
        let ports = typed((name, wire), (name, wire), conversion);
        case_ported(&format!("copy_{name}"), &ports, "0.25,0.75,-1.25,0,inf,-1e30,100,-0.1")
    };
    run("int8", 16, "scale 0.5 zero_point -3").gives("0,1,-1,0,65,-62.5,65,0").counts(r#""stream_words_in": 4,"#);
    run("uint8", 16, "scale 0.5 zero_point 1").gives("0,1,-0.5,0,127,-0.5,100,0");
    run("int16", 8, "scale 0.25 zero_point 0").gives("0.25,0.75,-1.25,0,8191.75,-8192,100,0");
    let ports = typed(("int32", 8), ("int32", 8), "scale 1 zero_point 2147483647");
    case_ported("to_int32", &ports, "-inf,1,-1,0,0,0,0,0").gives("-4.2949673e+09,0,-1,0,0,0,0,0");
    case_ported("to_int32", &ports, "0,nan,0,0,0,0,0,0").refuses("column 2, 'nan', is a missing value");
    for (name, wire, conversion, cause) in [
        ("int8", 16, "", "an integer port ends in 'scale F zero_point N'"),
        ("int8", 16, "scale 0 zero_point 0", "the scale must be above 0"),
        ("int8", 16, "scale nan zero_point 0", "the scale must be above 0"),
        ("uint8", 16, "scale 1 zero_point -1", "'-1', is not a value of uint8"),
        ("int16", 9, "scale 1 zero_point 0", "wire must fill whole 32-bit words"),
    ] {
        run(name, wire, conversion).refuses(cause);
    }
    int32("copy_int8", ZEROS).refuses("PLIO in is listed as int32, but a.in[0] is int8");
}

#[test]
fn plio_files_hold_packed_decimal_samples() {
    let run = |name: &str, wire, knobs: &str, text: &str| {
        let ports = typed((name, wire), (name, wire), "scale 1 zero_point 0");
        let files = [("hostsim/ports.txt", ports.as_str()), ("input.txt", text), ("input.csv", text)];
        case_with(&format!("copy_{name} HOSTSIM_INPUT= {knobs}"), &files)
    };
    run("int8", 16, "BITS=32", "1 -2 3 4\n5 6 7 -128\n0 0 0 0\n0 0 0 0\n").gives("1,-2,3,4,5,6,7,-128");
    run("int16", 8, "BITS=64", "1 2 3 4\nTLAST\n5 6\nTLAST\n7 8\n").gives(ONE_TO_EIGHT);
    run("int16", 8, "CSV=1", "CMD,D,D,TLAST,TKEEP\nDATA:4,1,-2,0,-1\n").gives("1,-2,1,-2,1,-2,1,-2");
    run("int8", 16, "BITS=32", "1\n").refuses("found 1 values, but a 32-bit beat has 4");
    run("int8", 16, "BITS=32", "1 2 3 128\n").refuses("column 4, '128', is not a value of int8");
    run("int16", 8, "BITS=32", "1 2.0\n").refuses("'2.0', is not a value of int16");
    run("int16", 8, "BITS=32", "TLAST\n1\n").refuses("a short beat must fill whole 32-bit words");
}

#[test]
fn narrow_buffers_are_sized_in_samples() {
    let run = |spec| unscaled(spec, ("int8", 16), ("int8", 16), ONE_TO_EIGHT);
    run("narrow_buffer").gives(ONE_TO_EIGHT);
    run("narrow_buffer AT=4").refuses("bytes 16..32 is outside buffer a.in[0], which has 16");
    run("narrow_buffer SAMPLES=8").refuses("has 8 bytes, which is not a multiple of 16");
}

#[test]
fn a_scalar_takes_a_whole_word_of_a_narrow_stream() {
    let run = |spec| unscaled(spec, ("int16", 8), ("int16", 8), ONE_TO_EIGHT);
    run("scalar_to_scalar").gives(ONE_TO_EIGHT).counts(r#""stream_words_in": 4, "stream_words_out": 8"#);
    run("scalar_read").refuses("a scalar readincr on the int16 stream a.in[0] takes a word of 2 samples");
    run("scalar_write").refuses("PLIO out takes packed samples, but a scalar writeincr on the narrow stream a.out[0]");
    run("scalar_to_vector").refuses("b.in[0] takes packed samples");
}
