//! PETSc's Mats and Vecs, with either width of index.
#![no_main]

use ceed_fuzz::{check, file};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    // All class ids start like this.
    for start in [&[0, 0x12, 0x7b][..], &[0, 0, 0, 0, 0, 0x12, 0x7b]] {
        let given = file(&[start, bytes].concat());
        let _ = ceed_io::read_matrix(&given).inspect(check);
        let _ = ceed_io::read_vector(&given);
    }
});
