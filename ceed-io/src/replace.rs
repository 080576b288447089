//! Replaces a regular file whole or not at all.

use std::fs::{File, Permissions};
use std::io::{self, Write};
use std::path::Path;

/// Writes a temporary file in `folder` and renames it to `path`.
pub(crate) fn replace(
    folder: &Path,
    path: &Path,
    permissions: Option<Permissions>,
    contents: impl Fn(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    let fill = |mut file: &File| {
        if let Some(permissions) = &permissions {
            file.set_permissions(permissions.clone())?;
        }
        contents(&mut file)?;
        file.sync_all()
    };
    // A file that gets its name only when it is complete leaves nothing behind if the process is killed.
    #[cfg(target_os = "linux")]
    if let Ok(file) = unnamed::create(folder) {
        fill(&file)?;
        if let Ok(temporary) = tempfile::Builder::new().make_in(folder, |name| unnamed::link(&file, name)) {
            return Ok(temporary.persist(path)?);
        }
    }
    // `create_new` gives the permissions of any new file, where `tempfile` would give 0600.
    let temporary = tempfile::Builder::new().make_in(folder, |name| File::create_new(name))?;
    fill(temporary.as_file())?;
    temporary.persist(path)?;
    Ok(())
}

/// Files without a name, which not every file system has.
#[cfg(target_os = "linux")]
mod unnamed {
    use std::os::fd::AsRawFd;

    use rustix::fs::{AtFlags, CWD, Mode, OFlags, linkat, open};

    use super::{File, Path, io};

    pub(super) fn create(folder: &Path) -> io::Result<File> {
        Ok(open(folder, OFlags::TMPFILE | OFlags::WRONLY | OFlags::CLOEXEC, Mode::from(0o666))?.into())
    }

    pub(super) fn link(file: &File, name: &Path) -> io::Result<()> {
        Ok(linkat(CWD, format!("/proc/self/fd/{}", file.as_raw_fd()), CWD, name, AtFlags::SYMLINK_FOLLOW)?)
    }
}
