//! What a kernel computes, and what traps or fails to compile.

use std::process::Command;

use super::harness::*;

#[test]
fn operations_give_the_documented_lanes() {
    for (name, expected) in [
        ("offsets", "-7,-8,1,2,6,8,10,12"),
        ("shuffled", "8,7,6,5,4,3,2,1"),
        ("shuffle_flushes", "0,0,0,0,0,0,0,0"),
        ("shuffle_keeps_bits", "8,7,6,5,4,3,2,1"),
        ("mac", "0,3,8,15,24,35,48,63"),
        ("msc", "-1,-2,-3,-4,-5,-6,-7,-8"),
        ("add_sub", "8,9,10,11,12,13,14,15"),
        ("clamped", "3,3,3,4,5,6,6,6"),
        ("distance", "3,2,1,0,1,2,3,3"),
        ("chosen", "0,0,3,4,5,6,0,8"),
        ("integers", "4,3,2,2,2,2,2,3"),
        ("picked_less", "3855,3855,3855,3855,20,20,20,20"),
        ("inverted", "0.25,0.25,0.25,0.25,0.25,0.25,0.25,0.25"),
        ("exponents", "2,4,8,16,32,64,128,256"),
    ] {
        case(name).gives(expected);
    }
}

#[test]
fn a_word_is_never_made_of_undefined_bits() {
    case("picked_undefined").refuses("lt16 compares an undefined value in lane 10");
}

#[test]
fn clb_counts_ones_only_of_a_signed_number() {
    case_on("leading_bits", "0,1,-1,-4,0,1,-1,-4").gives("32,31,32,30,32,31,0,0");
}

#[test]
fn fpmac_rounds_twice() {
    // (1 + 2^-12)^2 - 1 is 2^-11 + 2^-24 when fused.
    case_on("mac", "1.000244140625,1,1,1,1,1,1,1").gives("0.00048828125,0,0,0,0,0,0,0");
}

#[test]
fn subnormals_flush_in_arithmetic_only() {
    let row = "1.17549435e-38,-1.17549435e-38,1.40129846e-45,nan,inf,-inf,0,2";
    case_on("halved", row).gives("0,-0,0,nan,inf,-inf,0,1");
    case_on("identity", row).gives(row);
}

#[test]
fn downshift_obeys_each_rounding_mode() {
    let expected = [
        "-3,-2,-2,0,1,1,1,2",
        "-2,-1,-1,0,2,2,2,3",
        "-2,-1,-1,0,1,2,2,3",
        "-3,-2,-1,0,1,1,2,2",
        "-3,-2,-1,0,1,2,2,3",
        "-2,-1,-1,0,1,1,2,2",
        "-2,-2,-1,0,1,2,2,2",
        "-3,-1,-1,0,1,1,2,3",
    ];
    for (mode, row) in expected.iter().enumerate() {
        case_on(&format!("rounded MODE={mode}"), "-10,-6,-5,0,5,6,7,10").gives(row);
    }
}

#[test]
fn upshift_obeys_each_saturation_mode() {
    let row = "-3,3,1,0,0,0,0,0";
    case_on("saturated MODE=0", row).gives("0,0,0,0,0,0,0,0");
    case_on("saturated MODE=1", row).gives("0,255,0,0,0,0,0,0");
    case_on("saturated MODE=3", row).gives("1,255,0,0,0,0,0,0");
}

#[test]
fn modes_belong_to_one_kernel() {
    case("modes_per_kernel").gives("0,0,1,1,1,1,2,2");
}

#[test]
fn undefined_lanes_trap_only_in_declared_samples() {
    for route in ["default", "times_zero", "max", "mask", "shift", "in_memory"] {
        let name = format!("undefined_{route}");
        case(&name).refuses("an undefined lane reached sample 4 of event 0 on PLIO out");
        case_ported(&name, &ports(1, (8, 8), (4, 8)), ONE_TO_EIGHT).gives("1,2,3,4");
    }
    case("undefined_masked_out").gives(ONE_TO_EIGHT);
    case("buffer_half_written").refuses("an undefined lane reached sample 4");
    case_on("identity", "nan(0x5EAD5B),0,0,0,0,0,0,0").gives("nan,0,0,0,0,0,0,0");
}

#[test]
fn counters_follow_the_expansion_into_intrinsics() {
    case("counted").counts(
        r#"{"name": "a", "vector_ops": 17, "loads": 7, "stores": 5, "stream_words_in": 8, "stream_words_out": 8}"#,
    );
}

#[test]
fn accesses_inside_tables_and_buffers_work() {
    case("load AT=4").gives("4,5,6,7,8,9,10,11");
    case("load_unaligned AT=3").gives("3,4,5,6,7,8,9,10");
    for spec in ["store AT=8", "buffer_vector", "buffer_scalar"] {
        case(spec).gives(ONE_TO_EIGHT);
    }
}

#[test]
fn silent_faults_trap() {
    for (spec, cause) in [
        ("load AT=1", "kernel a, iteration 0: misaligned load_v"),
        ("store AT=2", "misaligned store_v: the address is 8 bytes past"),
        ("load AT=12", "bytes 48..80 is outside parameter 0 of a"),
        ("store AT=-4", "bytes -16..16 is outside parameter 0 of a"),
        ("load_unaligned AT=9", "bytes 36..68 is outside"),
        ("foreign_table", "which belongs to another kernel"),
        ("buffer_vector AT=8", "is outside buffer a.out[0]"),
        ("buffer_vector AT=-8", "is outside buffer a.out[0]"),
        ("buffer_scalar AT=1", "a store went outside buffer a.out[0]"),
        ("buffer_scalar AT=-1", "a store went outside buffer a.out[0]"),
        ("bad_lane", "index 8 of a vector's get"),
        ("bad_piece", "index 2 of a vector's insert"),
        ("bad_shift", "a shift of 63 bits"),
    ] {
        case(spec).refuses(cause);
    }
}

/// Each marked line must draw its diagnostic, in one run of the compiler.
#[test]
fn illegal_code_does_not_compile() {
    let source = crate_path("tests/emulation/illegal.cpp");
    let mut compiler = Command::new("g++");
    compiler.env("LC_ALL", "C").args([
        "-std=c++20",
        "-fsyntax-only",
        "-fno-diagnostics-show-caret",
        "-Ihostsim/include",
    ]);
    let outcome = Outcome::of(compiler.arg(&source), &crate_path(""));
    let text = std::fs::read_to_string(source).unwrap();
    let causes: Vec<_> = text.lines().filter_map(|line| line.split_once("// error: ")).collect();
    assert_eq!(outcome.printed.matches(" error: ").count(), causes.len(), "{}", outcome.printed);
    for (_, cause) in causes {
        outcome.refuses(cause);
    }
}
