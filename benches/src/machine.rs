//! The backend that a benchmark runs on, opened so that it can be compared with a peer.

use std::cell::RefCell;
use std::num::NonZeroUsize;
use std::path::Path;

use anyhow::Result;
use ceed::Ceed;
use tempfile::TempDir;

use crate::{floor, table};

/// The arguments that every benchmark takes.
#[derive(Clone, clap::Args)]
pub struct Settings {
    /// The backend. A CPU one without a `threads` option is timed on one thread, as its peers are
    #[arg(long, global = true, default_value = "auto", value_name = "R")]
    pub resource: String,
    /// The timed rounds behind each median
    #[arg(long, global = true, default_value = "5", value_name = "N")]
    pub repeat: NonZeroUsize,
    /// Time only ceed
    #[arg(long, global = true)]
    pub no_peer: bool,
    /// Run in single precision, without peers or targets
    #[arg(long, global = true)]
    pub f32: bool,
}

/// One time, with what it is held against.
pub struct Figure {
    pub stage: String,
    pub seconds: f64,
    /// The name and the seconds of a peer.
    pub peer: Option<(String, f64)>,
    /// The seconds in which a copy moves the bytes that the operation must.
    pub floor: Option<f64>,
}

/// An open backend, its floor, and the figures taken on it.
pub struct Machine {
    pub settings: Settings,
    /// The context that meets the peer.
    pub ceed: Ceed,
    /// The string that opened it.
    pub resource: String,
    /// The same backend on all threads, if `ceed` was held to one.
    pub threaded: Option<Ceed>,
    /// The CUDA device, if the backend is on one.
    pub device: Option<usize>,
    /// The bytes per second of a large copy.
    pub copy_rate: f64,
    pub figures: RefCell<Vec<Figure>>,
    folder: TempDir,
}

impl Machine {
    /// Opens the backend, and prints what it is.
    pub fn open(settings: &Settings) -> Result<Self> {
        let mut resource = settings.resource.clone();
        let (mut ceed, mut threaded) = (Ceed::new(&resource)?, None);
        let device = ceed.resource().starts_with("/gpu/cuda").then(|| ceed.device_id());
        if ceed.resource().starts_with("/cpu") && threads(&resource).is_none() {
            resource += ":threads=1";
            let all = std::mem::replace(&mut ceed, Ceed::new(&resource)?);
            threaded = (all.device() != ceed.device()).then_some(all);
        }
        let copy_rate = floor::copy_rate(&ceed, device, settings.repeat.get())?;
        println!("{} ({}): a copy moves {}", ceed.resource(), ceed.device(), table::rate(copy_rate));
        if cfg!(debug_assertions) {
            println!("this is a debug build: its times mean little");
        }
        let (settings, figures, folder) = (settings.clone(), RefCell::default(), tempfile::tempdir()?);
        Ok(Self { settings, ceed, resource, threaded, device, copy_rate, figures, folder })
    }

    pub fn rounds(&self) -> usize {
        self.settings.repeat.get()
    }

    /// Where peers are compiled, and files are written.
    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// What `start` gives, unless no peer is wanted. If it fails, the run says so and goes on without.
    pub fn peer<P>(&self, start: impl FnOnce() -> Result<P>) -> Option<P> {
        let started = (!self.settings.no_peer && !self.settings.f32).then(start)?;
        started.inspect_err(|error| println!("no peer: {error:#}")).ok()
    }

    /// Whether the backend runs on one CPU thread, as the CPU peers do.
    pub fn is_serial(&self) -> bool {
        threads(&self.resource) == Some(1)
    }

    /// Moving `bytes` in `seconds`, as a fraction of the copy's rate.
    pub fn of_copy(&self, bytes: usize, seconds: f64) -> f64 {
        bytes as f64 / seconds / self.copy_rate
    }

    /// Keeps a figure for `all`, with a peer's seconds and the fewest bytes that the operation moves.
    pub fn note(&self, stage: &str, seconds: f64, peer: Option<(&str, f64)>, bytes: Option<usize>) {
        self.figures.borrow_mut().push(Figure {
            stage: stage.into(),
            seconds,
            peer: peer.map(|(name, seconds)| (name.into(), seconds)),
            floor: bytes.map(|bytes| bytes as f64 / self.copy_rate),
        });
    }
}

/// The `threads` option of a resource string, or of `CEED_RESOURCE` behind `auto`.
fn threads(resource: &str) -> Option<usize> {
    let preset = std::env::var("CEED_RESOURCE").ok().filter(|_| resource.starts_with("auto"));
    let mut parts = resource.split(':').chain(preset.iter().flat_map(|preset| preset.split(':')));
    parts.find_map(|part| part.strip_prefix("threads=")?.parse().ok())
}
