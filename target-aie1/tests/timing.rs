//! The timing model, against published measurements and against its own laws.

mod timing {
    mod graphs;
    mod harness;
    mod layers;
    mod measurements;
    mod published;
}
