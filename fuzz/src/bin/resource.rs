//! Resource strings, with backends that never open.
#![no_main]

use ceed_core::backend::{LateRegistration, register};
use ceed_core::{Ceed, ErrorKind};

fn unavailable(path: &str) -> LateRegistration {
    LateRegistration { path: path.into(), priority: 0, open: Box::new(|options| Err(format!("{options:?}"))) }
}

libfuzzer_sys::fuzz_target!(
    init: register(["/cpu/self/opt", "/cpu/self/ref", "/gpu/cuda"].map(unavailable).into()).unwrap(),
    |resource: &str| assert!(Ceed::new(resource).is_err_and(|error| error.kind() == ErrorKind::Resource))
);
