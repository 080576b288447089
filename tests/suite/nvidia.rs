//! What only NVIDIA's compiler, or one of its GPUs, can check.

use ceed::{Ceed, Error, Result};
use ceed_backend_cuda::{Cuda, Nvrtc};
use rayon::prelude::*;

use crate::harvest;

fn compile(variants: Vec<harvest::Variant>) {
    let nvrtc = Nvrtc::load(90).unwrap();
    variants.par_iter().for_each(|variant| {
        variant.compile(Nvrtc::DIALECT, |source| nvrtc.compile(source));
    });
}

#[test]
#[ignore = "needs NVRTC"]
fn every_kernel_compiles_with_nvrtc() {
    compile(harvest::sample(32));
}

#[test]
#[ignore = "needs NVRTC"]
fn exhaustively_every_variant_compiles_with_nvrtc() {
    compile(harvest::variants(32).iter().cloned().collect());
}

#[test]
#[ignore = "needs NVRTC"]
fn an_architecture_out_of_reach_is_refused_with_nvrtc() {
    assert!(
        Nvrtc::load(30).is_err_and(|cause| cause.ends_with("cannot compile for sm_30; install an older one"))
    );
    assert!(
        Nvrtc::load(990)
            .is_err_and(|cause| cause.ends_with("cannot compile for sm_990; install a newer one"))
    );
}

mod cuda_on_a_tiny_grid {
    use super::*;

    fn open() -> Result<Ceed> {
        let device = Cuda::open(&Default::default()).map_err(Error::Backend)?.with_max_blocks(3);
        Ok(Ceed::from_backend("/gpu/cuda", ceed_backend_gpu::backend(device, &Default::default())?))
    }

    ceed_conformance::conformance_tests!(
        #[ignore = "needs a GPU"]
        open()?
    );
}

#[test]
#[ignore = "needs a GPU"]
fn cuda_works_in_order_on_the_callers_stream_and_memory() -> Result<(), Box<dyn std::error::Error>> {
    use cudarc::driver::{CudaContext, DevicePtrMut};

    const LEN: usize = 1 << 22;
    let stream = CudaContext::new(0)?.new_stream()?;
    let mut memory = stream.clone_htod(&vec![1.5_f64; LEN])?;
    {
        let (address, _written) = memory.device_ptr_mut(&stream);
        // SAFETY: the stream and the memory outlive the context and the vector.
        let mut vector = unsafe {
            let ceed = Ceed::with_stream("/gpu/cuda", stream.cu_stream().cast())?;
            assert_eq!(ceed.stream(), Some(stream.cu_stream().cast()));
            ceed.borrow(address as *mut f64, LEN)?
        };
        vector.scale(4.0)?;
    }
    assert!(stream.clone_dtoh(&memory)?.iter().all(|&value| value == 6.0));
    Ok(())
}
