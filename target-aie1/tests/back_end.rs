//! From a model to a project that runs.

mod back_end {
    mod branches;
    mod contracts;
    mod forests;
    mod graphs;
    mod harness;
    mod integers;
    mod math;
    mod networks;
    mod placement;
    mod projects;
    mod quantized;
    mod random_programs;
    mod rates;
    mod requests;
    mod same_numbers;
    mod schedules;
    mod sequences;
}
