//! From the `kernel` dialect to a project that runs.

mod back_end {
    mod harness;
    mod projects;
    mod random_programs;
    mod same_numbers;
}
