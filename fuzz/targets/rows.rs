//! A CSV or NumPy file is refused, or it gives at least one row, each of the width that was asked for.
#![no_main]

use gaia_driver::rows::{Columns, Reader};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    for width in [1, 2, 4, 16] {
        let rows = Reader::new("input", bytes, &Columns::any(width)).and_then(Iterator::collect::<Result<Vec<_>, _>>);
        assert!(rows.ok().is_none_or(|rows| !rows.is_empty() && rows.iter().all(|row| row.len() == width)));
    }
});
