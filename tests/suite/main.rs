//! The conformance suite on every backend, and the tests that span backends or need real data.
//!
//! Tests that need a GPU or the test data are ignored by default, and the first kind has `cuda` or
//! `amd_gpu` in its path.

#[cfg(feature = "hip")]
mod amd;
mod bundle_adjustment;
mod cpr_wells;
#[path = "../support/data.rs"]
mod data;
mod finite_elements;
#[cfg(any(feature = "cuda", feature = "hip"))]
mod harvest;
mod lines;
#[cfg(feature = "cuda")]
mod nvidia;
mod physics;
mod real_data;
mod resources;
mod singular;
mod threads;
mod vectors_only;

use ceed_backend_emulator as _;

mod cpu_ref {
    ceed_conformance::conformance_tests!(ceed::Ceed::new("/cpu/self/ref")?);
}

mod cpu_opt_1_thread {
    ceed_conformance::conformance_tests!(ceed::Ceed::new("/cpu/self/opt:threads=1")?);
}

mod cpu_opt_3_threads {
    ceed_conformance::conformance_tests!(ceed::Ceed::new("/cpu/self/opt:threads=3")?);
}

mod delegated {
    ceed_conformance::conformance_tests!(crate::vectors_only::context());
}

mod emulator_32 {
    ceed_conformance::conformance_tests!(ceed::Ceed::new("/emulator/32")?);
}

mod emulator_64 {
    ceed_conformance::conformance_tests!(
        #[ignore = "the stand-in for ROCm runs the same cases on this emulator"]
        ceed::Ceed::new("/emulator/64")?
    );
}

mod cuda {
    ceed_conformance::conformance_tests!(
        #[ignore = "needs a GPU"]
        ceed::Ceed::new("/gpu/cuda")?
    );
}

mod amd_gpu {
    ceed_conformance::conformance_tests!(
        #[ignore = "needs an AMD GPU"]
        ceed::Ceed::new("/gpu/hip")?
    );
}
