//! Checks the place for x before any long work.

use std::fs::{self, File};
use std::io;
use std::path::Path;

use crate::failure::Failure;

/// Finds out, without changing anything, whether x can be written to `path` and would replace none
/// of the `inputs`.
pub fn check<'a>(path: &Path, mut inputs: impl Iterator<Item = &'a Path>) -> Result<(), Failure> {
    let file = fs::canonicalize(path).ok().filter(|file| file.is_file());
    if file.is_some() && inputs.any(|input| fs::canonicalize(input).ok() == file) {
        return Err(Failure::usage(format!("--out would replace the input {}", path.display())));
    }
    probe(path).map_err(|reason| ceed::io::Error::Write { path: path.into(), reason }.into())
}

fn probe(path: &Path) -> io::Result<()> {
    // A file is written beside its final name, then renamed.
    let room_beside = |file: &Path| {
        let folder = file.parent().filter(|folder| !folder.as_os_str().is_empty());
        let folder = fs::canonicalize(folder.unwrap_or(Path::new(".")))?;
        tempfile::tempfile_in(folder).map(drop)
    };
    let names_folder = path.to_string_lossy().ends_with(std::path::is_separator);
    let descriptor = ["/dev/stdout", "/dev/stderr", "/dev/fd"].iter().any(|name| path.starts_with(name));
    match fs::metadata(path) {
        _ if names_folder || path.is_dir() => Err(io::ErrorKind::IsADirectory.into()),
        // Streams are written in place, and opening a pipe to try it would end its reader's input.
        Ok(metadata) if descriptor || !metadata.is_file() => Ok(()),
        Ok(_) => File::options().write(true).open(path).and_then(|_| room_beside(&fs::canonicalize(path)?)),
        Err(error) if error.kind() == io::ErrorKind::NotFound => room_beside(path),
        Err(error) => Err(error),
    }
}
