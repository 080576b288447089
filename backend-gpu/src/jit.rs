//! Puts kernel sources together, and loads each once.
//!
//! A kernel is requested when its object is made, and loaded when it is first launched. If it must then be
//! compiled, idle host threads compile the others that are waiting.

use std::collections::{HashMap, VecDeque};
use std::fmt::{Display, Write as _};
use std::sync::Arc;

use ceed_core::{Result, Scalar};
use once_cell::sync::OnceCell;
use parking_lot::Mutex;

use crate::host::HostThreads;
use crate::{Device, Gpu, Kernel, KernelCache, STATIC_SHARED};

/// With fewer host threads, kernels that may never be launched are not worth compiling.
const SPARE_THREADS: usize = 4;

/// A kernel's text with its constants.
pub struct Source {
    name: &'static str,
    threads: usize,
    constants: String,
    parts: Vec<&'static str>,
    /// Text that was written for this kernel alone, and follows the parts.
    generated: String,
    shared: usize,
}

/// A kernel that has been requested, and the threads of a block that it was compiled for.
#[derive(Clone, Copy)]
pub struct Program {
    /// Its place in the [`Jit`].
    index: usize,
    pub threads: usize,
    /// As `Launch::shared`.
    pub shared: usize,
}

impl Source {
    /// The kernel `name` for scalars `T`, whose text is `parts` after the prelude.
    pub fn new<T: Scalar>(name: &'static str, threads: usize, parts: &[&'static str]) -> Self {
        let (constants, generated) = Default::default();
        let source = Self { name, threads, constants, parts: parts.to_vec(), generated, shared: 0 };
        source.define("SCALAR_BYTES", size_of::<T>()).define("THREADS", threads)
    }

    pub fn define(mut self, name: &str, value: impl Display) -> Self {
        writeln!(self.constants, "#define {name} {value}").expect("writing to a string succeeds");
        self
    }

    pub fn followed_by(self, generated: String) -> Self {
        Self { generated, ..self }
    }

    /// For a kernel that declares `bytes` with `SHARED_ROOM`.
    pub fn with_room(self, bytes: usize) -> Self {
        Self { shared: if bytes > STATIC_SHARED { bytes } else { 0 }, ..self.define("ROOM_BYTES", bytes) }
    }

    pub fn request(self, gpu: &Gpu) -> Program {
        let source = self.define("WARP", gpu.properties().warp);
        let (threads, shared) = (source.threads, source.shared);
        let Requests { indices, entries, waiting } = &mut *gpu.jit.requests.lock();
        let key = (source.name, [&source.constants[..], &source.generated].concat());
        let index = *indices.entry(key).or_insert_with(|| {
            entries.push(Arc::new(Entry { source, kernel: OnceCell::new() }));
            waiting.push_back(entries.len() - 1);
            entries.len() - 1
        });
        Program { index, threads, shared }
    }

    fn text(&self, device: &dyn Device) -> String {
        let (dialect, prelude) = (device.properties().dialect, include_str!("prelude.cu"));
        [&self.constants, dialect, prelude, &self.parts.concat(), &self.generated].concat()
    }
}

struct Entry {
    source: Source,
    kernel: OnceCell<Kernel>,
}

#[derive(Default)]
struct Requests {
    /// By name, constants and generated text, which fix the rest of the text.
    indices: HashMap<(&'static str, String), usize>,
    entries: Vec<Arc<Entry>>,
    /// Those that nothing has begun to load, oldest first.
    waiting: VecDeque<usize>,
}

pub struct Jit {
    requests: Mutex<Requests>,
    cache: KernelCache,
    device: Arc<dyn Device>,
    host: Arc<HostThreads>,
}

impl Jit {
    pub fn new(device: &Arc<dyn Device>, cache: KernelCache, host: &Arc<HostThreads>) -> Self {
        Self { requests: Mutex::default(), cache, device: device.clone(), host: host.clone() }
    }

    pub fn kernel(&self, Program { index, .. }: Program) -> Result<Kernel> {
        let entry = {
            let mut requests = self.requests.lock();
            if let Some(&kernel) = requests.entries[index].kernel.get() {
                return Ok(kernel);
            }
            requests.waiting.retain(|&other| other != index);
            requests.entries[index].clone()
        };
        let (source, threads) = (&entry.source, self.host.count());
        if threads >= SPARE_THREADS
            && !self.cache.has(&*self.device, source.name, &source.text(&*self.device))
        {
            let mut batch = vec![entry.clone()];
            {
                let Requests { entries, waiting, .. } = &mut *self.requests.lock();
                batch.extend(
                    waiting.drain(..waiting.len().min(threads - 1)).map(|other| entries[other].clone()),
                );
            }
            // Another kernel's failure is met again when that is launched.
            return self.host.map(batch, |entry| Ok(self.load(&entry)))?.swap_remove(0);
        }
        self.load(&entry)
    }

    fn load(&self, Entry { source, kernel }: &Entry) -> Result<Kernel> {
        let load = || {
            let image = self.cache.image(&*self.device, source.name, &source.text(&*self.device))?;
            // SAFETY: the image was just compiled, or cached under this compiler's name with its checksum.
            let kernel = unsafe { self.device.load(&image, source.name)? };
            if source.shared > 0 {
                // SAFETY: it was just loaded.
                unsafe { self.device.allow_shared(kernel, source.shared)? };
            }
            Ok(kernel)
        };
        kernel.get_or_try_init(load).copied()
    }
}
