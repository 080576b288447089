//! BAL files. A problem that is read can be linearised.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(problem) = ceed_io::bal::read(ceed_fuzz::file(bytes)) {
        let (mut residuals, mut values) = (vec![0.0; problem.rows()], vec![0.0; problem.cells().value_count]);
        problem.linearise(problem.start(), &mut residuals, &mut values).unwrap();
    }
});
