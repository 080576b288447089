//! Keeps compiled kernels on disk.

use std::io::{self, Write as _};
use std::path::{Path, PathBuf};

use ceed_core::Result;
use sha2::{Digest, Sha256};

use crate::Device;

type Observer = Box<dyn Fn(&str, &str) + Send + Sync>;

/// A directory of images. It only ever saves time: whatever is wrong with it, the kernel is compiled.
pub struct KernelCache {
    directory: Option<PathBuf>,
    observer: Option<Observer>,
}

impl KernelCache {
    /// The cache in this directory, or one that keeps nothing.
    pub fn new(directory: Option<PathBuf>) -> Self {
        Self { directory, observer: None }
    }

    /// The one in `CEED_CACHE_DIR` (none if that is empty), else `ceed` in the platform's cache directory.
    pub fn of_user() -> Self {
        Self::new(match std::env::var_os("CEED_CACHE_DIR") {
            Some(directory) => (!directory.is_empty()).then(|| directory.into()),
            None => dirs::cache_dir().map(|cache| cache.join("ceed")),
        })
    }

    /// Shows `observer` the name and the source of each kernel that is asked for, cached or not.
    #[must_use]
    pub fn with_observer(self, observer: impl Fn(&str, &str) + Send + Sync + 'static) -> Self {
        Self { observer: Some(Box::new(observer)), ..self }
    }

    /// What `device` compiles `source` to.
    pub fn image(&self, device: &dyn Device, name: &str, source: &str) -> Result<Vec<u8>> {
        self.get_or_compile(&device.properties().compiler, name, source, || device.compile(source))
    }

    /// What `compiler` makes of `source`: from the cache, or else from `compile`.
    pub fn get_or_compile(
        &self,
        compiler: &str,
        name: &str,
        source: &str,
        compile: impl FnOnce() -> Result<Vec<u8>>,
    ) -> Result<Vec<u8>> {
        if let Some(observer) = &self.observer {
            observer(name, source);
        }
        let (key, path) = self.place(compiler, name, source);
        if let Some(image) = path.as_deref().and_then(|path| read_entry(path, &key)) {
            return Ok(image);
        }
        tracing::debug!(name, "compiling a kernel");
        let image = compile()?;
        if let Some(Err(error)) = path.as_deref().map(|path| write_entry(path, &key, &image)) {
            tracing::warn!(?path, %error, "cannot write to the kernel cache");
        }
        Ok(image)
    }

    /// Whether there is an entry for [`image`](Self::image), damaged or not.
    pub(crate) fn has(&self, device: &dyn Device, name: &str, source: &str) -> bool {
        self.place(&device.properties().compiler, name, source).1.is_some_and(|path| path.is_file())
    }

    /// An entry's key and file.
    fn place(&self, compiler: &str, name: &str, source: &str) -> ([u8; 32], Option<PathBuf>) {
        let key = Sha256::new().chain_update(compiler).chain_update(source).finalize();
        let hex: String = key.iter().map(|byte| format!("{byte:02x}")).collect();
        (key.into(), self.directory.as_ref().map(|directory| directory.join(format!("{name}-{hex}"))))
    }
}

/// An entry is this checksum followed by the image.
fn checksum(key: &[u8], image: &[u8]) -> [u8; 32] {
    Sha256::new().chain_update(key).chain_update(image).finalize().into()
}

fn read_entry(path: &Path, key: &[u8]) -> Option<Vec<u8>> {
    // Reading a pipe or a device might never end.
    let entry = path.is_file().then(|| std::fs::read(path).ok())??;
    let (stored, image) = entry.split_first_chunk()?;
    (*stored == checksum(key, image)).then(|| image.to_vec())
}

fn write_entry(path: &Path, key: &[u8], image: &[u8]) -> io::Result<()> {
    let checksum = checksum(key, image);
    // Writing past `ulimit -f` kills a process.
    #[cfg(unix)]
    if let Some(limit) = rustix::process::getrlimit(rustix::process::Resource::Fsize).current
        && (checksum.len() + image.len()) as u64 > limit
    {
        return Err(io::ErrorKind::FileTooLarge.into());
    }
    let directory = path.parent().expect("an entry is in the cache's directory");
    std::fs::create_dir_all(directory)?;
    let mut file = tempfile::NamedTempFile::new_in(directory)?;
    file.write_all(&checksum)?;
    file.write_all(image)?;
    file.persist(path)?;
    Ok(())
}
