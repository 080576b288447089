//! Puts kernel sources together, and loads each once.

use std::collections::HashMap;
use std::fmt::{Display, Write as _};
use std::sync::Arc;

use ceed_core::{Result, Scalar};
use once_cell::sync::OnceCell;
use parking_lot::Mutex;

use crate::{Device, Gpu, Kernel, KernelCache, STATIC_SHARED};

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

/// A loaded kernel, and the threads of a block that it was compiled for.
#[derive(Clone, Copy)]
pub struct Compiled {
    pub kernel: Kernel,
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

    pub fn compile(self, gpu: &Gpu) -> Result<Compiled> {
        let source = self.define("WARP", gpu.properties().warp);
        Ok(Compiled { kernel: gpu.jit.kernel(&source)?, threads: source.threads, shared: source.shared })
    }
}

/// Each kernel has its own, so that threads can compile different ones at once.
type Slot = Arc<OnceCell<Kernel>>;

pub struct Jit {
    /// By name, constants and generated text, which fix the rest of the text.
    loaded: Mutex<HashMap<(&'static str, String), Slot>>,
    cache: KernelCache,
    device: Arc<dyn Device>,
}

impl Jit {
    pub fn new(device: &Arc<dyn Device>, cache: KernelCache) -> Self {
        Self { loaded: Mutex::default(), cache, device: device.clone() }
    }

    fn kernel(&self, source: &Source) -> Result<Kernel> {
        let key = (source.name, [&source.constants[..], &source.generated].concat());
        let slot = self.loaded.lock().entry(key).or_default().clone();
        slot.get_or_try_init(|| self.load(source)).copied()
    }

    fn load(&self, source: &Source) -> Result<Kernel> {
        let dialect = self.device.properties().dialect;
        let text = [
            &source.constants,
            dialect,
            include_str!("prelude.cu"),
            &source.parts.concat(),
            &source.generated,
        ]
        .concat();
        let image = self.cache.image(&*self.device, source.name, &text)?;
        // SAFETY: the image was just compiled, or cached under this compiler's name with its checksum.
        let kernel = unsafe { self.device.load(&image, source.name)? };
        if source.shared > 0 {
            // SAFETY: it was just loaded.
            unsafe { self.device.allow_shared(kernel, source.shared)? };
        }
        Ok(kernel)
    }
}
