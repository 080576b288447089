//! Matrix Market files that must be refused.

use ceed_io::{Cause, Error};

use crate::support::{Random, assert_refused, file, gzip, market, matrix, vector};

const GENERAL: &str = "coordinate real general";

#[test]
fn a_bad_entry_gets_its_file_line_and_cause() {
    for (entry, cause) in [
        ("1 1 abc", "expected a real number, found `abc`"),
        ("1 1 1,5", "expected a real number, found `1,5`"),
        ("1 1 1.5e", "expected a real number, found `1.5e`"),
        ("1 1 --1", "expected a real number, found `--1`"),
        ("1 1 1-2", "expected a real number, found `1-2`"),
        ("1 1 1e999", "the value `1e999` overflows double precision"),
        ("1 1.5", "expected the column index as an unsigned whole number, found `1.5`"),
        ("-1 1 1", "expected the row index as an unsigned whole number, found `-1`"),
        ("0 1 1", "the row index is 0, but Matrix Market counts from 1"),
        ("3 1 1", "the row index 3 is outside 1 to 2"),
        ("1 4 1", "the column index 4 is outside 1 to 3"),
        ("4294967297 1 1", "the row index 4294967297 is outside 1 to 2"),
        ("18446744073709551617 1 1", "the row index `18446744073709551617` is too large"),
        ("1 1", "the line ends before the value"),
        ("1 1 1 0", "unexpected `0` after the value"),
    ] {
        // The fast path leaves the last lines of a file alone.
        let file = file(market(GENERAL, &format!("2 3 3\n1 1 1\n{entry}\n2 2 1\n{:200}", "")));
        let message = ceed_io::read_matrix(&file).unwrap_err().to_string();
        assert_eq!(message, format!("{}, line 4: {cause}", file.path().display()));
    }
}

#[test]
fn a_bad_header_gets_its_line_and_cause() {
    for (kind, body, expected) in [
        ("sparse real general", "", "line 1: unknown format `sparse`; expected one of coordinate, array"),
        ("coordinate real", "", "line 1: the line ends before the symmetry"),
        ("array pattern general", "", "line 1: an `array` file lists values"),
        (GENERAL, "% only\n", "line 2: the file ends before the size line"),
        (GENERAL, "2 2\n", "line 2: the line ends before the number of entries"),
        ("array real general", "2 2 4\n", "line 2: unexpected `4` after the sizes"),
        ("coordinate real symmetric", "2 3 0\n", "line 2: a symmetric matrix must be square, found 2 x 3"),
        (GENERAL, "% ISTL_STRUCT blocked 3 3\n4 4 0\n", "line 2: blocks of 3 x 3 do not divide the 4 x 4"),
        (GENERAL, "% ISTL_STRUCT blocked 0 0\n4 4 0\n", "line 2: blocks of 0 x 0"),
        (GENERAL, "4294967296 1 0\n", "line 2: 4294967296 rows do not fit 32-bit indices"),
        (GENERAL, "1 4294967296 0\n", "line 2: 4294967296 columns do not fit 32-bit indices"),
    ] {
        assert_refused(matrix(market(kind, body)), expected);
    }
}

#[test]
fn entries_that_contradict_the_header_are_refused() {
    for (kind, body, expected) in [
        (GENERAL, "2 2 2\n1 1 1\n", "line 3: the file ends after 1 of the 2 entries that line 2 promises"),
        (GENERAL, "2 2 1\n1 1 1\n2 2 1\n", "line 4: more entries than the 1 that line 2 promises"),
        ("coordinate pattern general", "2 2 1\n1 1 5\n", "line 3: unexpected `5`"),
        ("coordinate integer general", "2 2 1\n1 1 0.5\n", "line 3: the banner says `integer`"),
        ("coordinate real skew-symmetric", "2 2 1\n2 2 3\n", "line 3: a skew-symmetric matrix has a zero"),
        ("coordinate real symmetric", "2 2 3\n1 1 1\n2 1 3\n1 2 3\n", "both (1, 2) and (2, 1)"),
    ] {
        assert_refused(matrix(market(kind, body)), expected);
        assert_refused(
            matrix(market(kind, &format!("{body}{:200}", ""))),
            &expected.replace("line 3: the file", "line 4: the file"),
        );
    }
}

#[test]
fn complex_files_are_unsupported() {
    let error = matrix(market("coordinate complex hermitian", "1 1 1\n1 1 1 0\n")).unwrap_err();
    assert!(error.to_string().contains("complex"));
    assert!(matches!(error, Error::Read { line: Some(1), cause: Cause::Unsupported(_), .. }));
}

#[test]
fn a_matrix_is_not_a_vector() {
    assert_refused(vector(market(GENERAL, "2 3 0\n")), "one column or one row, found a 2 x 3 matrix");
}

#[test]
fn what_is_no_matrix_file_is_named() {
    let folder = tempfile::tempdir().unwrap();
    assert_refused(ceed_io::read_matrix(folder.path()), "is a directory");
    assert_refused(ceed_io::read_matrix(folder.path().join("gone.mtx")), "gone.mtx: cannot read");
    assert_refused(matrix(""), "the file is empty");
    assert_refused(matrix(gzip("")), "the file is empty");
    assert_refused(matrix("\n\n"), "only comments and blank lines");
    assert_refused(matrix("2 2 1\n1 1 1\n"), "line 1: expected a PETSc binary file or a banner");
    assert_refused(matrix("%%MatrixMarket\u{a0}matrix\n1 1\n"), r"found `%%MatrixMarket\xc2\xa0matrix`");
    assert_refused(matrix(vec![0; 1 << 24]), "line 1: the line is longer than");
}

#[test]
fn truncated_or_corrupt_gzip_is_refused() {
    let mut whole = gzip(market(GENERAL, "2 2 1\n1 1 1.25\n"));
    for length in 2..whole.len() {
        assert_refused(matrix(&whole[..length]), "the gzip data is truncated");
    }
    let checksum = whole.len() - 8;
    whole[checksum] ^= 1;
    assert_refused(matrix(whole), "the gzip data is corrupt");
}

#[test]
fn a_huge_promise_is_a_short_file_and_not_a_lack_of_memory() {
    let coordinate = market(GENERAL, "4294967295 1 18446744073709551615\n1 1 1\n");
    let array = market("array real general", "4294967295 1\n1\n");
    for text in [coordinate, array] {
        for bytes in [gzip(&text), text.into_bytes()] {
            assert_refused(matrix(&bytes), "the file ends after 1 of");
            assert_refused(vector(&bytes), "the file ends after 1 of");
        }
    }
    assert_refused(matrix(market("array real symmetric", "4294967295 4294967295\n1\n")), "ends after 1 of");
}

#[test]
fn damaged_files_never_panic_or_leave_the_shape() {
    let mut random = Random(2);
    let sound = [
        market("coordinate real symmetric", "% ISTL_STRUCT blocked 2 2\n4 4 3\n1 1 1e1\n3 2 nan\n4 4 -2.5\n"),
        market("array real skew-symmetric", "3 3\n1\n2\n3\n"),
    ];
    for k in 0..2000 {
        let mut bytes = sound[k % 2].clone().into_bytes();
        for _ in 0..2 {
            let at = 40 + random.below(bytes.len() - 40);
            bytes[at] = random.pick(b"0129 \n\r%+-.ed(\xff");
        }
        if let Ok(read) = matrix(&bytes) {
            assert!(read.row_indices.iter().all(|&row| (row as usize) < read.rows));
            assert!(read.column_indices.iter().all(|&column| (column as usize) < read.columns));
        }
    }
}
