//! Linear systems, least-squares problems and meshes, from files and from generators.
//!
//! [`read_matrix`] and [`read_vector`] read Matrix Market (with OPM Flow's block comment) and
//! PETSc binary files, plain or gzipped. The contents decide the format, never the name.
//! [`write_vector`] writes Matrix Market. [`reservoir`] generates black-oil systems of any size.
//! [`bal`] reads and generates bundle-adjustment problems. [`mesh`] reads, generates and numbers
//! finite-element meshes, and writes fields on them.
//!
//! ```
//! let folder = tempfile::tempdir()?;
//! let path = folder.path().join("x.mtx.gz");
//! ceed_io::write_vector(&path, &[1.5, -2.0])?;
//! assert_eq!(ceed_io::read_vector(&path)?, [1.5, -2.0]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub mod bal;
mod block_sizes;
mod error;
mod format;
mod input;
mod market;
mod matrix_file;
mod memory;
pub mod mesh;
mod output;
mod petsc;
mod random;
mod replace;
pub mod reservoir;
mod text;

use std::path::Path;

pub use error::{Cause, Error};
pub use format::{Field, Format, Layout, Symmetry};
pub use matrix_file::MatrixFile;

use input::Input;

/// Reads a Matrix Market file, or the first Mat of a PETSc binary file.
///
/// # Errors
///
/// [`Error::Read`] if the file is unreadable, broken, complex or too large.
pub fn read_matrix(path: impl AsRef<Path>) -> Result<MatrixFile, Error> {
    let path = path.as_ref();
    Input::open(path)
        .and_then(|input| match input.petsc_index_bytes() {
            Some(index_bytes) => petsc::read_matrix(input, index_bytes),
            None => market::read_matrix(input),
        })
        .map_err(|fault| fault.in_file(path))
}

/// Reads a Matrix Market file with one column or one row, or the first Vec of a PETSc binary file.
///
/// In coordinate form, missing entries are zero and duplicates are summed.
///
/// # Errors
///
/// [`Error::Read`] if the file is unreadable, broken, complex, too large or holds no vector.
pub fn read_vector(path: impl AsRef<Path>) -> Result<Vec<f64>, Error> {
    let path = path.as_ref();
    Input::open(path)
        .and_then(|input| match input.petsc_index_bytes() {
            Some(index_bytes) => petsc::read_vector(input, index_bytes),
            None => market::read_vector(input),
        })
        .map_err(|fault| fault.in_file(path))
}

/// Reads the sizes of the diagonal blocks of a matrix with `rows` rows: whole numbers, separated by white space.
///
/// # Errors
///
/// [`Error::Read`] if the file is unreadable or broken, or the sizes do not add up to `rows`.
pub fn read_block_sizes(path: impl AsRef<Path>, rows: usize) -> Result<Vec<usize>, Error> {
    let path = path.as_ref();
    Input::open(path).and_then(|input| block_sizes::read(input, rows)).map_err(|fault| fault.in_file(path))
}

/// Writes a Matrix Market array that reads back to the same bits, gzipped if `path` ends in `.gz`.
///
/// A regular file is replaced whole or not at all, and keeps its permissions. Symbolic links are
/// followed. Pipes, devices and `/dev/stdout` are written in place.
///
/// # Errors
///
/// [`Error::Write`] with the operating system's reason.
pub fn write_vector(path: impl AsRef<Path>, values: &[f64]) -> Result<(), Error> {
    let path = path.as_ref();
    output::write(path, |out| market::write_vector(out, values))
        .map_err(|reason| Error::Write { path: path.to_owned(), reason })
}
