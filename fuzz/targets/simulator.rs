//! A simulator's output file is refused, or it gives beats that hold values, in the order of time.
#![no_main]

// It stands alone, which spares building the whole compiler with instrumentation.
#[path = "../../driver/src/feedback/beats.rs"]
mod beats;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    for sample_bytes in [1, 4] {
        let samples = beats::Samples { bytes: sample_bytes, is_signed: true, beat_bytes: Some(4) };
        let beats = beats::parse(bytes, samples).unwrap_or_default();
        assert!(beats.iter().all(|beat| beat.repeats > 0 && !beat.values.is_empty()));
        assert!(beats.iter().filter_map(|beat| beat.time_ns).is_sorted());
    }
});
