//! Lists of block sizes.
#![no_main]

const ROWS: usize = 12;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(sizes) = ceed_io::read_block_sizes(ceed_fuzz::file(bytes), ROWS) {
        assert!(!sizes.contains(&0) && sizes.iter().sum::<usize>() == ROWS);
    }
});
