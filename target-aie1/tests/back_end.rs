//! From the `kernel` dialect to a project that runs.

mod back_end {
    mod graphs;
    mod harness;
    mod placement;
    mod projects;
    mod random_programs;
    mod same_numbers;
}
