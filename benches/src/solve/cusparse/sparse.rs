//! cuSPARSE's BSR product and ILU(0) on the default stream, with level scheduling.

use std::ptr::null_mut;

use anyhow::{Result, ensure};
use cudarc::cusparse::sys::{self, cusparseStatus_t as Status};

use super::Vector;
use crate::cuda::DeviceArray;
use crate::system::System;

const ROW_MAJOR: sys::cusparseDirection_t = sys::cusparseDirection_t::CUSPARSE_DIRECTION_ROW;
const PLAIN: sys::cusparseOperation_t = sys::cusparseOperation_t::CUSPARSE_OPERATION_NON_TRANSPOSE;
const LEVELS: sys::cusparseSolvePolicy_t = sys::cusparseSolvePolicy_t::CUSPARSE_SOLVE_POLICY_USE_LEVEL;

fn check(status: Status, what: &str) -> Result<()> {
    ensure!(status == Status::CUSPARSE_STATUS_SUCCESS, "{what}: {status:?}");
    Ok(())
}

/// Calls a cuSPARSE function, and names it if it fails.
macro_rules! call {
    ($function:ident $arguments:tt) => {
        check(sys::$function $arguments, stringify!($function))?
    };
}

/// An opaque cuSPARSE object, destroyed on drop.
struct Owned<T> {
    raw: *mut T,
    destroy: unsafe fn(*mut T) -> Status,
}

impl<T> Owned<T> {
    /// `create` and `destroy` are the library's pair for `T`.
    fn new(create: unsafe fn(*mut *mut T) -> Status, destroy: unsafe fn(*mut T) -> Status) -> Result<Self> {
        let mut raw = null_mut();
        // SAFETY: it only writes the new object's address.
        check(unsafe { create(&mut raw) }, std::any::type_name::<T>())?;
        Ok(Self { raw, destroy })
    }
}

impl<T> Drop for Owned<T> {
    fn drop(&mut self) {
        // SAFETY: the object is live, and destroyed once.
        unsafe { (self.destroy)(self.raw) };
    }
}

/// A general, zero-based matrix.
fn description() -> Result<Owned<sys::cusparseMatDescr>> {
    Owned::new(sys::cusparseCreateMatDescr, sys::cusparseDestroyMatDescr)
}

/// A square matrix on the device.
pub struct Bsr {
    /// For blocks of one entry, which `bsrmv` refuses.
    csr: Option<Csr>,
    general: Owned<sys::cusparseMatDescr>,
    handle: Owned<sys::cusparseContext>,
    /// Block rows, blocks and the block size.
    sizes: [i32; 3],
    offsets: DeviceArray<i32>,
    columns: DeviceArray<i32>,
    values: Vector,
}

impl Bsr {
    pub fn new(system: &System) -> Result<Self> {
        let pattern = &system.pattern;
        let [rows, blocks, size] = [pattern.block_rows(), pattern.block_count(), pattern.block_size()];
        let mut matrix = Self {
            csr: None,
            handle: Owned::new(sys::cusparseCreate, sys::cusparseDestroy)?,
            general: description()?,
            sizes: [rows.try_into()?, blocks.try_into()?, size.try_into()?],
            offsets: DeviceArray::from_host(bytemuck::cast_slice(pattern.row_offsets()))?,
            columns: DeviceArray::from_host(bytemuck::cast_slice(pattern.columns()))?,
            values: Vector::from_host(&system.values)?,
        };
        matrix.csr = (size == 1).then(|| Csr::new(&matrix)).transpose()?;
        Ok(matrix)
    }

    /// y = A x
    #[rustfmt::skip]
    pub fn apply(&self, x: &Vector, y: &Vector) -> Result<()> {
        let ([mb, nnzb, dim], handle, offsets, columns) = self.arguments();
        let (values, x, y) = (self.values.pointer(), x.checked(mb * dim), y.checked(mb * dim));
        if let Some(csr) = &self.csr {
            return csr.apply(handle, x, y);
        }
        // SAFETY: the arrays are a checked pattern's, and the vectors have its size.
        unsafe {
            call!(cusparseDbsrmv(
                handle, ROW_MAJOR, PLAIN, mb, mb, nnzb, &1.0, self.general.raw, values, offsets, columns, dim,
                x, &0.0, y
            ));
        }
        Ok(())
    }

    /// What every call takes: the sizes, the handle, the row offsets and the columns.
    fn arguments(&self) -> ([i32; 3], sys::cusparseHandle_t, *const i32, *const i32) {
        (self.sizes, self.handle.raw, self.offsets.pointer(), self.columns.pointer())
    }
}

/// A scalar matrix for the generic product.
struct Csr {
    matrix: sys::cusparseSpMatDescr_t,
    vectors: [sys::cusparseDnVecDescr_t; 2],
    buffer: DeviceArray<u8>,
}

impl Csr {
    const REAL: sys::cudaDataType = sys::cudaDataType::CUDA_R_64F;
    const ALGORITHM: sys::cusparseSpMVAlg_t = sys::cusparseSpMVAlg_t::CUSPARSE_SPMV_ALG_DEFAULT;

    /// Its descriptions last as long as the peer's process.
    #[rustfmt::skip]
    fn new(a: &Bsr) -> Result<Self> {
        let (([rows, entries, _], handle, offsets, columns), values) = (a.arguments(), a.values.pointer().cast());
        let (index, base) = (sys::cusparseIndexType_t::CUSPARSE_INDEX_32I, sys::cusparseIndexBase_t::CUSPARSE_INDEX_BASE_ZERO);
        let (mut matrix, [mut x, mut y], mut bytes) = (null_mut(), [null_mut(); 2], 0);
        let (one, zero) = (std::ptr::from_ref(&1.0_f64).cast(), std::ptr::from_ref(&0.0_f64).cast());
        // SAFETY: the arrays are a checked pattern's. The vectors get their own addresses before each product.
        unsafe {
            call!(cusparseCreateCsr(
                &mut matrix, rows.into(), rows.into(), entries.into(), offsets.cast_mut().cast(),
                columns.cast_mut().cast(), values, index, index, base, Self::REAL
            ));
            call!(cusparseCreateDnVec(&mut x, rows.into(), values, Self::REAL));
            call!(cusparseCreateDnVec(&mut y, rows.into(), values, Self::REAL));
            call!(cusparseSpMV_bufferSize(handle, PLAIN, one, matrix, x, zero, y, Self::REAL, Self::ALGORITHM, &mut bytes));
        }
        Ok(Self { matrix, vectors: [x, y], buffer: DeviceArray::zeros(bytes)? })
    }

    #[rustfmt::skip]
    fn apply(&self, handle: sys::cusparseHandle_t, x: *mut f64, y: *mut f64) -> Result<()> {
        let ([from, to], buffer) = (self.vectors, self.buffer.pointer().cast());
        let (one, zero) = (std::ptr::from_ref(&1.0_f64).cast(), std::ptr::from_ref(&0.0_f64).cast());
        // SAFETY: the caller has checked the vectors' size.
        unsafe {
            call!(cusparseDnVecSetValues(from, x.cast()));
            call!(cusparseDnVecSetValues(to, y.cast()));
            call!(cusparseSpMV(handle, PLAIN, one, self.matrix, from, zero, to, Self::REAL, Self::ALGORITHM, buffer));
        }
        Ok(())
    }
}

/// One factor's part in a triangular solve.
struct Triangle {
    description: Owned<sys::cusparseMatDescr>,
    info: Owned<sys::bsrsv2Info>,
}

impl Triangle {
    fn new(fill: sys::cusparseFillMode_t, diagonal: sys::cusparseDiagType_t) -> Result<Self> {
        let description = description()?;
        // SAFETY: the description is live.
        unsafe {
            call!(cusparseSetMatFillMode(description.raw, fill));
            call!(cusparseSetMatDiagType(description.raw, diagonal));
        }
        Ok(Self {
            description,
            info: Owned::new(sys::cusparseCreateBsrsv2Info, sys::cusparseDestroyBsrsv2Info)?,
        })
    }
}

/// The ILU(0) of one [`Bsr`], which every method must be given again.
pub struct Ilu {
    info: Owned<sys::bsrilu02Info>,
    /// L, with a unit diagonal, and U.
    triangles: [Triangle; 2],
    factors: Vector,
    /// L⁻¹ r
    halfway: Vector,
    buffer: DeviceArray<u8>,
}

impl Ilu {
    /// Allocates the factors, and finds the levels of the factorisation and of both sweeps.
    #[rustfmt::skip]
    pub fn analyse(a: &Bsr) -> Result<Self> {
        use sys::{cusparseDiagType_t::*, cusparseFillMode_t::*};
        let ([mb, nnzb, dim], handle, offsets, columns) = a.arguments();
        let info = Owned::new(sys::cusparseCreateBsrilu02Info, sys::cusparseDestroyBsrilu02Info)?;
        let triangles = [
            Triangle::new(CUSPARSE_FILL_MODE_LOWER, CUSPARSE_DIAG_TYPE_UNIT)?,
            Triangle::new(CUSPARSE_FILL_MODE_UPPER, CUSPARSE_DIAG_TYPE_NON_UNIT)?,
        ];
        let (factors, halfway) = (Vector::zeros((nnzb * dim * dim) as usize)?, Vector::zeros((mb * dim) as usize)?);
        let (general, values, mut bytes) = (a.general.raw, factors.pointer(), [0; 3]);
        // SAFETY: the arrays are a checked pattern's.
        unsafe {
            call!(cusparseDbsrilu02_bufferSize(
                handle, ROW_MAJOR, mb, nnzb, general, values, offsets, columns, dim, info.raw, &mut bytes[2]
            ));
            for (Triangle { description, info }, bytes) in triangles.iter().zip(&mut bytes) {
                call!(cusparseDbsrsv2_bufferSize(
                    handle, ROW_MAJOR, PLAIN, mb, nnzb, description.raw, values, offsets, columns, dim, info.raw,
                    bytes
                ));
            }
        }
        let buffer = DeviceArray::<u8>::zeros(bytes.into_iter().fold(0, i32::max) as usize)?;
        // SAFETY: as above, and the buffer is as large and as aligned as each call needs.
        unsafe {
            call!(cusparseDbsrilu02_analysis(
                handle, ROW_MAJOR, mb, nnzb, general, values, offsets, columns, dim, info.raw, LEVELS,
                buffer.pointer().cast()
            ));
            for Triangle { description, info } in &triangles {
                call!(cusparseDbsrsv2_analysis(
                    handle, ROW_MAJOR, PLAIN, mb, nnzb, description.raw, values, offsets, columns, dim, info.raw,
                    LEVELS, buffer.pointer().cast()
                ));
            }
        }
        Ok(Self { info, triangles, factors, halfway, buffer })
    }

    /// Factors a copy of the values in place. Returns the block row of a zero pivot, if there is one.
    #[rustfmt::skip]
    pub fn factorise(&self, a: &Bsr) -> Result<Option<i32>> {
        let ([mb, nnzb, dim], handle, offsets, columns) = a.arguments();
        self.factors.copy_from(&a.values)?;
        let mut row = -1;
        // SAFETY: these are the arrays and the buffer of the analysis.
        let status = unsafe {
            call!(cusparseDbsrilu02(
                handle, ROW_MAJOR, mb, nnzb, a.general.raw, self.factors.pointer(), offsets, columns, dim,
                self.info.raw, LEVELS, self.buffer.pointer().cast()
            ));
            sys::cusparseXbsrilu02_zeroPivot(handle, self.info.raw, &mut row)
        };
        if status == Status::CUSPARSE_STATUS_ZERO_PIVOT {
            return Ok(Some(row));
        }
        check(status, "cusparseXbsrilu02_zeroPivot")?;
        Ok(None)
    }

    /// z = U⁻¹ L⁻¹ r
    #[rustfmt::skip]
    pub fn apply(&self, a: &Bsr, r: &Vector, z: &Vector) -> Result<()> {
        let ([mb, nnzb, dim], handle, offsets, columns) = a.arguments();
        let sweeps = [(r, &self.halfway), (&self.halfway, z)];
        for (Triangle { description, info }, (from, to)) in self.triangles.iter().zip(sweeps) {
            let (from, to) = (from.checked(mb * dim), to.checked(mb * dim));
            // SAFETY: these are the arrays and the buffer of the analysis, and vectors of its size.
            unsafe {
                call!(cusparseDbsrsv2_solve(
                    handle, ROW_MAJOR, PLAIN, mb, nnzb, &1.0, description.raw, self.factors.pointer(), offsets,
                    columns, dim, info.raw, from, to, LEVELS, self.buffer.pointer().cast()
                ));
            }
        }
        Ok(())
    }
}
