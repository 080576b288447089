//! What the targets share: bytes as a file, and the promises of a matrix.

use std::io::Write;

use ceed_io::MatrixFile;
use tempfile::NamedTempFile;

/// A temporary file with these contents.
pub fn file(contents: &[u8]) -> NamedTempFile {
    let mut file = NamedTempFile::new().unwrap();
    file.write_all(contents).unwrap();
    file
}

/// Checks what the documentation of [`MatrixFile`] promises.
pub fn check(matrix: &MatrixFile) {
    for (indices, size) in [(&matrix.row_indices, matrix.rows), (&matrix.column_indices, matrix.columns)] {
        assert_eq!(indices.len(), matrix.values.len());
        assert!(indices.iter().all(|&index| (index as usize) < size));
        assert_eq!(size % matrix.block_size, 0);
    }
}
