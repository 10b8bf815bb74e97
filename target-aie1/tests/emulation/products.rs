//! The parts of the API that GAIA's kernels do not use, but others do.

use super::harness::*;

fn everywhere(value: &str) -> String {
    [value; 8].join(",")
}

#[test]
fn products_give_the_documented_lanes() {
    case("api_products").gives("7,12,15,16,15,12,7,0");
    case("api_negative_zero").gives(&everywhere("-0"));
    case("api_integer_products").gives("-2200,-1101,0,1103,2208,3315,4424,5535");
    case("api_integer_mmul").gives("-13,-16,-19,-22,7,8,9,10");
    // Lanes 6 and 7 start at 18 and 21, modulo 16.
    case("api_sliding").gives("28,46,64,82,100,118,40,58").counts(r#""vector_ops": 2,"#);
}

#[test]
fn a_float_mmul_sums_as_its_intrinsics_do() {
    case("api_float_mmul").gives("372,408,-300,-336,372,408,-300,-336");
    case("api_float_mmul UNSET=1").refuses("an undefined lane reached");
    // In rising k the first 1 would be lost.
    case_on("api_mmul_order", "1e8,1,-1e8,1,0,0,0,0").gives("2,2,0,0,2,2,0,0").counts(r#""vector_ops": 4,"#);
}

#[test]
fn reductions_fold_halves() {
    case_on("api_reduce_add", "1e8,1,1,1,-1e8,1,1,1").gives(&everywhere("6"));
    case("api_reduce_32").gives(&everywhere("36"));
    // The sum of -7 to 24 is 272, which wraps to 16.
    case("api_reduce_integers").gives(&everywhere("162407"));
    case("api_reduce_undefined").refuses("a reduction takes an undefined lane");
}

#[test]
fn lanes_move_and_compare() {
    case("api_filtered").gives("1,3,5,7,3,4,7,8");
    case("api_bits").gives("9,9,11,11,13,13,15,15");
    case("api_repacked PLUS=116").gives("112,113,114,115,116,117,118,119");
    case("api_repacked PLUS=117").refuses("lane 15 of pack() is outside int8");
    case("api_masks").gives(&everywhere("523"));
    case("api_mask_undefined").refuses("a mask is read where it compared an undefined lane");
    case("api_store_unaligned").gives("0,0,0,1,2,3,4,5");
    case("api_store_unaligned PROMISE=2").refuses("misaligned store_unaligned_v");
}

#[test]
fn a_window_wraps_and_its_vectors_are_aligned() {
    case("api_windows").gives(ONE_TO_EIGHT);
    case("api_windows SKIP=4").gives("5,6,7,8,1,2,3,4");
    case("api_windows SKIP=1").refuses("misaligned load_v");
}

#[test]
fn a_stated_rate_must_be_true() {
    case("api_rates OUT=8 IN=8").gives(ONE_TO_EIGHT);
    case("api_rates OUT=8 IN=4").refuses("multirate graphs are not emulated");
    case("api_rates OUT=4 IN=4").refuses("a.out[0] moved 8 samples, but its samples_per_iteration is 4");
}
