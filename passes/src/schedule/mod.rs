//! The passes that make and change schedules. Each is one small step that can be run alone.

mod convert;
mod fuse;
mod transform;

pub use convert::convert_function;
pub use fuse::fuse_epilogues;

use crate::PassDef;

pub fn passes() -> impl Iterator<Item = PassDef> {
    [convert::pass(), fuse::pass()].into_iter().chain(transform::passes())
}
