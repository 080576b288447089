//! Writes a file whole or not at all, and a stream in place.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use flate2::Compression;
use flate2::write::GzEncoder;

use crate::replace::replace;

/// The longest chain of symbolic links that is followed, as on Linux.
const MAX_LINKS: usize = 40;

/// Where a path leads.
enum Target {
    /// An open descriptor of this process, by its name in `/dev/fd`.
    Descriptor(OsString),
    /// A name that is not a link. It need not exist.
    Name(PathBuf),
}

/// Sends what `contents` writes to `path`, gzipped if the name ends in `.gz`.
pub(crate) fn write(path: &Path, contents: impl Fn(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let buffered = |out: &mut dyn Write| {
        let mut out = BufWriter::with_capacity(1 << 16, out);
        contents(&mut out)?;
        out.flush()
    };
    let encoded = |out: &mut dyn Write| match path.extension() {
        Some(extension) if extension.eq_ignore_ascii_case("gz") => {
            let mut encoder = GzEncoder::new(out, Compression::default());
            buffered(&mut encoder)?;
            encoder.finish()?.flush()
        }
        _ => buffered(out),
    };
    match resolve(path)? {
        // A descriptor may be redirected to a regular file. Replacing that file, or opening it
        // again at its start, would lose the rest of the program's output.
        Target::Descriptor(name) if name == "1" => encoded(&mut io::stdout().lock()),
        Target::Descriptor(name) if name == "2" => encoded(&mut io::stderr().lock()),
        Target::Descriptor(_) => encoded(&mut File::options().append(true).open(path)?),
        // Opening first also refuses a directory and a write-protected file.
        Target::Name(name) => match File::options().write(true).open(&name) {
            Ok(mut file) => {
                let metadata = file.metadata()?;
                if !metadata.is_file() {
                    return encoded(&mut file);
                }
                drop(file);
                replace(folder_of(&name), &name, Some(metadata.permissions()), encoded)
            }
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                replace(folder_of(&name), &name, None, encoded)
            }
            Err(error) => Err(error),
        },
    }
}

/// Follows links one by one, since the last may dangle or name a descriptor.
fn resolve(path: &Path) -> io::Result<Target> {
    let descriptors = fs::canonicalize("/dev/fd").ok();
    let mut path = path.to_owned();
    for _ in 0..MAX_LINKS {
        let folder = fs::canonicalize(folder_of(&path))?;
        if descriptors.as_ref() == Some(&folder)
            && let Some(name) = path.file_name()
        {
            return Ok(Target::Descriptor(name.to_owned()));
        }
        match fs::read_link(&path) {
            Ok(link) => path = folder.join(link),
            Err(_) => return Ok(Target::Name(path)),
        }
    }
    Err(io::Error::other("too many levels of symbolic links"))
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}
