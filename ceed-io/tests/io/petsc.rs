//! PETSc binary files.

use crate::support::{assert_refused, gzip, matrix, triplets, vector};

const MAT: i64 = 1_211_216;
const VEC: i64 = 1_211_214;
const INDEX_SET: i64 = 1_211_218;

/// The integers and then the values of an object.
type Object<'a> = (&'a [i64], &'a [f64]);

/// `[[1, 0, 2], [0, 3, 4]]`.
const SPARSE: Object = (&[MAT, 2, 3, 4, 2, 2, 0, 2, 1, 2], &[1.0, 2.0, 3.0, 4.0]);
const RHS: Object = (&[VEC, 2], &[5.0, 6.0]);

fn encode_as(width: usize, objects: &[Object], scalar: fn(f64) -> Vec<u8>) -> Vec<u8> {
    let mut bytes = Vec::new();
    for (integers, values) in objects {
        bytes.extend(integers.iter().flat_map(|i| i.to_be_bytes().into_iter().skip(8 - width)));
        bytes.extend(values.iter().copied().flat_map(scalar));
    }
    bytes
}

fn encode(width: usize, objects: &[Object]) -> Vec<u8> {
    encode_as(width, objects, |value| value.to_be_bytes().into())
}

#[test]
fn a_mat_and_the_vec_after_it_read_with_either_index_width() {
    for width in [4, 8] {
        let bytes = encode(width, &[(&[VEC, 1], &[9.0]), SPARSE, (&[INDEX_SET, 2, 1, 0], &[]), RHS, SPARSE]);
        for bytes in [gzip(&bytes), bytes] {
            let read = matrix(&bytes).unwrap();
            assert_eq!(triplets(&read), [(0, 0, 1.0), (0, 2, 2.0), (1, 1, 3.0), (1, 2, 4.0)]);
            assert_eq!((read.rows, read.columns, read.rhs), (2, 3, Some(vec![5.0, 6.0])));
            assert_eq!(read.format.to_string(), format!("PETSc binary, {}-bit indices", 8 * width));
            assert_eq!(vector(&bytes).unwrap(), [9.0]);
        }
        assert_eq!(matrix(encode(width, &[SPARSE])).unwrap().rhs, None);
        assert_eq!(vector(encode(width, &[SPARSE, RHS])).unwrap(), [5.0, 6.0]);
    }
}

#[test]
fn a_long_row_reads_across_chunks_and_its_bad_index_is_placed() {
    const LENGTH: i64 = 40_000;
    let values = Vec::from_iter((0..LENGTH).map(|k| k as f64));
    let mut integers = Vec::from_iter([MAT, 1, LENGTH, LENGTH, LENGTH].into_iter().chain(0..LENGTH));
    for width in [4, 8] {
        let bytes = encode(width, &[(&integers, &values)]);
        for read in [matrix(gzip(&bytes)).unwrap(), matrix(&bytes).unwrap()] {
            assert!(triplets(&read).into_iter().eq((0..LENGTH).map(|k| (0, k as u32, k as f64))));
        }
    }
    integers[30_000] = -1;
    for width in [4, 8] {
        assert_refused(
            matrix(encode(width, &[(&integers, &values)])),
            &format!("-1 at byte {}", 30_000 * width),
        );
    }
}

#[test]
fn a_dense_mat_is_row_major() {
    let read = matrix(encode(4, &[(&[MAT, 2, 2, -1], &[1.0, 2.0, 0.0, 4.0])])).unwrap();
    assert_eq!(triplets(&read), [(0, 0, 1.0), (0, 1, 2.0), (1, 0, 0.0), (1, 1, 4.0)]);
}

#[test]
fn vecs_of_any_length_read() {
    for length in [0, 1, 8192, 20_000] {
        let values: Vec<f64> = (0..length).map(|i| -0.1 * i as f64).collect();
        assert_eq!(vector(encode(4, &[(&[VEC, length], &values)])).unwrap(), values);
    }
}

#[test]
fn complex_and_single_precision_values_are_refused() {
    for width in [4, 8] {
        // With 4-byte indices, the single-precision Mat and Vec are as long as a double Mat.
        for objects in [&[SPARSE][..], &[SPARSE, RHS], &[(&[MAT, 1, 3, -1], &[1.0, 2.0, 3.0]), RHS]] {
            let single = encode_as(width, objects, |value| (value as f32).to_be_bytes().into());
            assert_refused(matrix(single), "single precision");
            let complex = encode_as(width, objects, |value| [value.to_be_bytes(), [0; 8]].concat());
            assert_refused(matrix(complex), "complex");
        }
    }
}

#[test]
fn a_broken_file_gets_its_cause() {
    for (integers, expected) in [
        (&[MAT, -2, 2, 0][..], "the header gives -2 rows"),
        (&[MAT, 1 << 32, 2, 0], "4294967296 rows do not fit 32-bit indices"),
        (&[MAT, 2, 2, 3, 1, 1], "the header gives 3 entries, but the row lengths add up to 2"),
        (&[MAT, 1, 2, 1, -1], "found -1 at byte 32, but row lengths"),
        (&[MAT, 1, 2, 1, 1, 2], "found 2 at byte 40, but column indices must be at least 0 and below 2"),
        (&[MAT, 4_000_000_000, 2, 9, 1], "after 1 of 4000000000 row lengths"),
        (&[MAT, 4_000_000_000, 4_000_000_000, -1], "after 0 of 16000000000000000000 values"),
        (&[MAT, 0, 0, 0, 77], "expected a PETSc object or the end of the file at byte 32"),
        (&[VEC, 0], "holds no Mat"),
    ] {
        assert_refused(matrix(encode(8, &[(integers, &[])])), expected);
    }
    assert_refused(vector(encode(4, &[SPARSE])), "holds no Vec");
}

#[test]
fn a_file_cut_inside_an_object_is_refused() {
    for width in [4, 8] {
        let whole = encode(width, &[SPARSE, RHS]);
        let between = encode(width, &[SPARSE]).len();
        for length in (0..whole.len()).filter(|&length| length != between) {
            assert!(matrix(&whole[..length]).is_err(), "cut at byte {length}");
        }
    }
    let zipped = gzip(encode(4, &[SPARSE, RHS, RHS]));
    assert_refused(matrix(&zipped[..zipped.len() - 1]), "the gzip data is truncated");
}
