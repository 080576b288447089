//! The sections and numbers of a file, whether it is text or binary.

use crate::Cause;
use crate::error::{Fault, invalid, quoted};
use crate::input::Input;
use crate::text::{Lines, Tokens};

#[derive(Clone, Copy)]
pub(super) enum Version {
    Two,
    Four,
}

#[derive(Clone, Copy)]
struct Binary {
    big_endian: bool,
    /// Whether counts and the tags of nodes and elements take 8 bytes, not 4.
    wide: bool,
}

pub(super) struct Source {
    lines: Lines,
    /// The current line, of which `line[taken..]` is unread.
    line: Vec<u8>,
    taken: usize,
    /// Whether numbers must come from the current line.
    in_record: bool,
    section: String,
    binary: Option<Binary>,
}

impl Source {
    /// Reads up to the end of `$MeshFormat`.
    pub(super) fn open(input: Input) -> Result<(Self, Version), Fault> {
        let (lines, section) = (Lines::new(input), String::new());
        let mut source = Self { lines, line: Vec::new(), taken: 0, in_record: false, section, binary: None };
        loop {
            match source.begin_section()?.as_deref() {
                Some("meshformat") => break,
                Some("nod") => return Err(source.fault(unsupported_version(b"1"))),
                Some("nodes" | "elements") | None => {
                    return Err(source.fault(invalid!("not a Gmsh file: $MeshFormat is missing")));
                }
                Some(_) => source.skip_section()?,
            }
        }
        let version = source.text("version", |words| match words.word("version")? {
            b"2" | b"2.0" | b"2.1" | b"2.2" => Ok(Version::Two),
            b"4.1" => Ok(Version::Four),
            other => Err(unsupported_version(other)),
        })?;
        let wide = match (source.text_size("file type")?, source.text_size("data size")?, version) {
            (0, ..) => None,
            (1, 8, Version::Two) | (1, 4, Version::Four) => Some(false),
            (1, 8, Version::Four) => Some(true),
            (1, size, _) => return Err(source.fault(invalid!("the data size cannot be {size} bytes"))),
            (other, ..) => return Err(source.fault(invalid!("the file type is {other}, not 0 or 1"))),
        };
        if let Some(wide) = wide {
            source.binary = Some(Binary { big_endian: false, wide });
            match source.bytes("byte-order mark")? {
                [1, 0, 0, 0] => {}
                [0, 0, 0, 1] => source.binary = Some(Binary { big_endian: true, wide }),
                other => return Err(invalid!("the byte-order mark {other:02x?} is not the number 1").into()),
            }
        }
        source.end_section()?;
        Ok((source, version))
    }

    pub(super) fn is_binary(&self) -> bool {
        self.binary.is_some()
    }

    /// Places a cause on the current line, if the file is text.
    pub(super) fn fault(&self, cause: Cause) -> Fault {
        self.placed(cause.at(self.lines.number()))
    }

    fn placed(&self, fault: Fault) -> Fault {
        if self.is_binary() { fault.without_line() } else { fault }
    }

    /// The name of the next section in lower case, if there is one.
    pub(super) fn begin_section(&mut self) -> Result<Option<String>, Fault> {
        if !self.find_word()? {
            return Ok(None);
        }
        let line = self.rest_of_line().to_vec();
        let Some(name) = line.strip_prefix(b"$").filter(|_| !is_end(&line)) else {
            let context = if self.section.is_empty() { "not a Gmsh file: " } else { "" };
            return Err(
                self.fault(invalid!("{context}expected the start of a section, found {}", quoted(&line)))
            );
        };
        self.section = String::from_utf8_lossy(name).into_owned();
        Ok(Some(self.section.to_ascii_lowercase()))
    }

    pub(super) fn end_section(&mut self) -> Result<(), Fault> {
        let end = format!("$End{}", self.section);
        self.text(&end, |words| match words.word(&end)? {
            word if word.eq_ignore_ascii_case(end.as_bytes()) => Ok(()),
            word => Err(invalid!("expected {end}, found {}", quoted(word))),
        })
    }

    pub(super) fn skip_section(&mut self) -> Result<(), Fault> {
        let end = format!("$End{}", self.section);
        while self.find_word()? {
            let line = self.rest_of_line();
            if line[line.len().saturating_sub(end.len())..].eq_ignore_ascii_case(end.as_bytes()) {
                return Ok(());
            }
        }
        Err(self.fault(invalid!("the file ends before {}", quoted(end.as_bytes()))))
    }

    pub(super) fn rest_of_line(&mut self) -> &[u8] {
        let start = std::mem::replace(&mut self.taken, self.line.len());
        self.line[start..].trim_ascii()
    }

    /// Reads something that in a text file fills exactly one line.
    pub(super) fn record<T>(
        &mut self,
        what: &str,
        read: impl FnOnce(&mut Self) -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        if self.is_binary() {
            return read(self);
        }
        self.text(what, |_| Ok(()))?;
        self.in_record = true;
        let value = read(self)?;
        self.in_record = false;
        Tokens(self.rest_of_line()).finish(what).map_err(|cause| self.fault(cause))?;
        Ok(value)
    }

    /// A count, or the tag of a node or an element.
    pub(super) fn size(&mut self, what: &str) -> Result<u64, Fault> {
        match self.binary {
            Some(Binary { wide: true, .. }) => self.bytes(what).map(u64::from_le_bytes),
            Some(_) => self.bytes(what).map(|bytes| u32::from_le_bytes(bytes).into()),
            None => self.text_size(what),
        }
    }

    pub(super) fn int(&mut self, what: &str) -> Result<i32, Fault> {
        if self.is_binary() { self.bytes(what).map(i32::from_le_bytes) } else { self.text_int(what) }
    }

    pub(super) fn dimension(&mut self) -> Result<usize, Fault> {
        match self.int("dimension")? {
            dimension @ 0..=3 => Ok(dimension as usize),
            other => Err(self.fault(invalid!("the dimension {other} is outside 0 to 3"))),
        }
    }

    pub(super) fn real(&mut self, what: &str) -> Result<f64, Fault> {
        if self.is_binary() {
            self.bytes(what).map(f64::from_le_bytes)
        } else {
            self.text(what, |words| words.real())
        }
    }

    /// Skips numbers that may overflow, as the bounds of an empty entity do.
    pub(super) fn skip_reals(&mut self, count: usize, what: &str) -> Result<(), Fault> {
        (0..count).try_for_each(|_| match self.is_binary() {
            true => self.bytes::<8>(what).map(drop),
            false => self.text(what, |words| words.word(what).map(drop)),
        })
    }

    pub(super) fn text_size(&mut self, what: &str) -> Result<u64, Fault> {
        self.text(what, |words| words.unsigned(what))
    }

    pub(super) fn text_int(&mut self, what: &str) -> Result<i32, Fault> {
        self.text(what, |words| {
            let word = words.word(what)?;
            let value = str::from_utf8(word).ok().and_then(|word| word.parse().ok());
            value.ok_or_else(|| {
                invalid!("expected the {what} as a 32-bit whole number, found {}", quoted(word))
            })
        })
    }

    /// Takes words from the current line, or from the next one if it is used up.
    fn text<T>(
        &mut self,
        what: &str,
        take: impl FnOnce(&mut Tokens) -> Result<T, Cause>,
    ) -> Result<T, Fault> {
        if !self.in_record && !self.find_word()? {
            return Err(self.truncated(what));
        }
        let mut words = Tokens(&self.line[self.taken..]);
        if is_end(words.0) && !what.starts_with('$') {
            return Err(
                self.fault(invalid!("${} ends before the {what} that its counts promise", self.section))
            );
        }
        let value = take(&mut words).map_err(|cause| self.fault(cause))?;
        self.taken = self.line.len() - words.0.len();
        Ok(value)
    }

    /// Moves to the next line if the current one is used up; false at the end of the file.
    fn find_word(&mut self) -> Result<bool, Fault> {
        if self.line[self.taken..].trim_ascii_start().is_empty() {
            match self.lines.next() {
                Ok(Some((line, _))) => line.clone_into(&mut self.line),
                Ok(None) => return Ok(false),
                Err(fault) => return Err(self.placed(fault)),
            }
            self.taken = 0;
        }
        Ok(true)
    }

    /// The bytes of a binary number, least significant first.
    fn bytes<const N: usize>(&mut self, what: &str) -> Result<[u8; N], Fault> {
        let mut bytes =
            self.lines.bytes().map_err(Fault::without_line)?.ok_or_else(|| self.truncated(what))?;
        if self.binary.is_some_and(|binary| binary.big_endian) {
            bytes.reverse();
        }
        Ok(bytes)
    }

    fn truncated(&self, what: &str) -> Fault {
        self.fault(invalid!("the file ends in ${}, before the {what}", self.section))
    }
}

fn is_end(text: &[u8]) -> bool {
    text.get(..4).is_some_and(|start| start.eq_ignore_ascii_case(b"$End"))
}

fn unsupported_version(version: &[u8]) -> Cause {
    Cause::Unsupported(format!(
        "version {} of the format is not supported; save as 4.1 or 2.2",
        quoted(version)
    ))
}
