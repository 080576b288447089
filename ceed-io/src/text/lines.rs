//! Splits a stream into numbered lines, without copying them.

use std::io::{ErrorKind, Read};

use encoding_rs_io::{DecodeReaderBytes, DecodeReaderBytesBuilder};

use crate::Cause;
use crate::error::{Fault, invalid};
use crate::input::Input;

/// The usual size of the buffer, which fits a level-2 cache.
const BUFFER_BYTES: usize = 1 << 17;
/// The size at which a line is refused, so that a file without line breaks is not read whole.
const MAX_LINE_BYTES: usize = 1 << 24;

/// The lines of a text file, which end in LF, CRLF, CR or the end of the file.
pub(crate) struct Lines {
    text: DecodeReaderBytes<Input, Vec<u8>>,
    /// `buffer[start..end]` is read but not handed out yet.
    buffer: Vec<u8>,
    start: usize,
    end: usize,
    /// Whether the last line ended in CR, so that an LF now belongs to it.
    after_return: bool,
    number: u64,
}

impl Lines {
    pub(crate) fn new(input: Input) -> Self {
        Self {
            text: DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(input),
            buffer: vec![0; BUFFER_BYTES],
            start: 0,
            end: 0,
            after_return: false,
            number: 0,
        }
    }

    /// The number of the last line handed out.
    pub(crate) fn number(&self) -> u64 {
        self.number
    }

    /// The bytes in the buffer from the start of the next line, which may be incomplete.
    #[inline]
    pub(crate) fn unread(&self) -> &[u8] {
        &self.buffer[self.start..self.end]
    }

    /// Moves past whole lines that the caller took from [`Self::unread`], the last with its LF.
    #[inline]
    pub(crate) fn skip(&mut self, lines: u64, bytes: usize) {
        self.start += bytes;
        self.after_return &= lines == 0;
        self.number += lines;
    }

    /// The next line that is not blank, without its indentation, and its number.
    #[inline]
    pub(crate) fn next(&mut self) -> Result<Option<(&[u8], u64)>, Fault> {
        let mut searched = 0;
        loop {
            let unread = self.unread();
            let (length, ending) = match memchr::memchr2(b'\n', b'\r', &unread[searched..]) {
                Some(at) => (searched + at, Some(unread[searched + at])),
                None => {
                    searched = unread.len();
                    match (self.refill()?, searched) {
                        (true, _) => continue,
                        (false, 0) => return Ok(None),
                        (false, length) => (length, None),
                    }
                }
            };
            let line = self.start..self.start + length;
            self.start = line.end + usize::from(ending.is_some());
            searched = 0;
            let completes_crlf = self.after_return && length == 0 && ending == Some(b'\n');
            self.after_return = ending == Some(b'\r');
            if self.after_return && self.unread().starts_with(b"\n") {
                self.start += 1;
                self.after_return = false;
            }
            self.number += u64::from(!completes_crlf);
            let text = self.buffer[line.clone()].trim_ascii_start().len();
            if text > 0 {
                return Ok(Some((&self.buffer[line.end - text..line.end], self.number)));
            }
        }
    }

    /// The next `N` bytes of binary data that follows a line, if the file has that many.
    #[inline]
    pub(crate) fn bytes<const N: usize>(&mut self) -> Result<Option<[u8; N]>, Fault> {
        loop {
            if let Some(&bytes) = self.unread().first_chunk() {
                self.start += N;
                return Ok(Some(bytes));
            }
            if !self.refill()? {
                return Ok(None);
            }
        }
    }

    /// Moves the unfinished line to the front and reads on; false at the end of the file.
    #[cold]
    fn refill(&mut self) -> Result<bool, Fault> {
        let line = self.number + 1;
        self.buffer.copy_within(self.start..self.end, 0);
        (self.start, self.end) = (0, self.end - self.start);
        if self.end >= MAX_LINE_BYTES {
            return Err(invalid!("the line is longer than {MAX_LINE_BYTES} bytes").at(line));
        }
        if self.end == self.buffer.len() {
            self.buffer.resize(2 * self.end, 0);
        }
        loop {
            match self.text.read(&mut self.buffer[self.end..]) {
                Ok(bytes) => {
                    self.end += bytes;
                    return Ok(bytes > 0);
                }
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) => return Err(Cause::Io(error).at(line)),
            }
        }
    }
}
