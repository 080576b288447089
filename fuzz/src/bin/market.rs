//! Matrix Market matrices and vectors. Lines that end in CR avoid the fast path, so they check it.
#![no_main]

use ceed_fuzz::{check, file};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    // The fast path leaves the last lines of a file alone.
    let bytes = &[bytes, &[b' '; 128][..bytes.len() % 2 * 128]].concat();
    let given = file(bytes);
    let matrix = ceed_io::read_matrix(&given).inspect(check);
    let _ = ceed_io::read_vector(&given);
    if bytes.starts_with(b"%") && !bytes.contains(&b'\r') {
        let returns: Vec<u8> = bytes.iter().map(|&byte| if byte == b'\n' { b'\r' } else { byte }).collect();
        std::fs::write(&given, returns).unwrap();
        assert_eq!(format!("{matrix:?}"), format!("{:?}", ceed_io::read_matrix(&given)));
    }
});
