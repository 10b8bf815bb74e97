//! The host emulation, driven by graphs and kernels that the compiler did not write.

mod emulation {
    mod files;
    mod graphs;
    mod harness;
    mod integers;
    mod kernels;
    mod lockstep;
    mod makefile;
    mod products;
}
