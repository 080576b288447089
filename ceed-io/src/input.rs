//! Opens a file as a stream of uncompressed bytes, without seeking, so that pipes work too.

use std::fs::File;
use std::io::{self, Cursor, Read};
use std::path::Path;

use flate2::read::MultiGzDecoder;

use crate::error::{Fault, invalid};
use crate::{Cause, petsc};

const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];
/// Enough bytes to tell the formats apart.
const START_BYTES: u64 = 8;

/// The uncompressed contents of a file.
pub(crate) struct Input {
    /// A copy of the first bytes; `stream` still yields them.
    start: Vec<u8>,
    stream: Box<dyn Read>,
    compressed: bool,
    /// The bytes of a plain regular file, else 0.
    pub(crate) known_bytes: u64,
}

impl Input {
    pub(crate) fn open(path: &Path) -> Result<Self, Fault> {
        if path.is_dir() {
            return Err(invalid!("is a directory, not a file").into());
        }
        let file = File::open(path).map_err(Cause::Io)?;
        let known_bytes = file.metadata().map_or(0, |metadata| metadata.len());
        let mut input = Self { known_bytes, ..Self::peek(file, false)? };
        if input.start.starts_with(&GZIP_MAGIC) {
            input = Self::peek(Gunzip(MultiGzDecoder::new(input)), true)?;
        }
        if input.start.is_empty() {
            return Err(invalid!("the file is empty").into());
        }
        Ok(input)
    }

    fn peek(mut stream: impl Read + 'static, compressed: bool) -> Result<Self, Cause> {
        let mut start = Vec::new();
        let mut first = stream.by_ref().take(START_BYTES);
        first.read_to_end(&mut start).map_err(Cause::Io)?;
        let stream = Box::new(Cursor::new(start.clone()).chain(stream));
        Ok(Self { start, stream, compressed, known_bytes: 0 })
    }

    /// The width of the file's integers, if it is a PETSc binary file.
    pub(crate) fn petsc_index_bytes(&self) -> Option<usize> {
        [4, 8].into_iter().find(|&width| petsc::starts_with_class_id(&self.start, width))
    }

    /// Reads a compressed file to its end, where the checksum of what was read lies.
    pub(crate) fn verify(mut self) -> Result<(), Cause> {
        if self.compressed {
            io::copy(&mut self.stream, &mut io::sink()).map_err(Cause::Io)?;
        }
        Ok(())
    }
}

impl Read for Input {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.stream.read(buffer)
    }
}

/// A decompressor whose errors say that they are about gzip.
struct Gunzip(MultiGzDecoder<Input>);

impl Read for Gunzip {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).map_err(|error| {
            let state = match error.kind() {
                io::ErrorKind::UnexpectedEof => "truncated",
                io::ErrorKind::InvalidInput | io::ErrorKind::InvalidData => "corrupt",
                _ => return error,
            };
            let message = format!("the gzip data is {state} ({error})");
            io::Error::new(io::ErrorKind::InvalidData, message)
        })
    }
}
