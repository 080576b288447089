//! Operators of all kinds.

use std::collections::HashMap;

use ceed::{BlockPattern, ElemMap, ElemShape};
use ceed_handles::{Gallery, Values};
use pyo3::prelude::*;
use pyo3::types::PyByteArray;

use crate::arrays::{Host, bytes};
use crate::context::{Context, Vector};
use crate::descriptions::{Basis, Well};
use crate::errors::{carried, detached};

type Handle = ceed_handles::Operator;

#[pyclass(frozen, module = "ceed._native")]
pub struct Operator(pub Handle);

#[pymethods]
impl Operator {
    #[staticmethod]
    fn matrix(
        py: Python<'_>,
        context: &Context,
        shape: (usize, usize),
        block_size: usize,
        compressed: bool,
        rows: Host<i64>,
        columns: Host<i64>,
    ) -> PyResult<Self> {
        let pattern = || match compressed {
            true => BlockPattern::rectangular(block_size, shape.1 / block_size.max(1), &rows, &columns),
            false => BlockPattern::from_triplets(shape, block_size, &rows, &columns),
        };
        detached(py, || Handle::matrix(&context.0, &pattern()?)).map(Self)
    }

    #[staticmethod]
    fn restriction(
        py: Python<'_>,
        context: &Context,
        shape: (usize, usize, usize),
        l_size: usize,
        component_stride: usize,
        offsets: Host<i64>,
        orientation: (Option<Vec<bool>>, Option<Vec<i8>>),
    ) -> PyResult<Self> {
        let shape = ElemShape { elements: shape.0, nodes: shape.1, components: shape.2 };
        detached(py, || {
            let map = ElemMap::with_offsets(shape, l_size, component_stride, &offsets)?;
            let map = match orientation {
                (Some(flips), _) => map.oriented(&flips)?,
                (_, Some(coefficients)) => map.curl_oriented(&coefficients)?,
                _ => map,
            };
            Handle::restriction(&context.0, &map).map(Self)
        })
    }

    /// `apply` takes the bytes of x, and returns y.
    #[staticmethod]
    fn callback(
        py: Python<'_>,
        context: &Context,
        shape: (usize, usize),
        apply: Py<PyAny>,
    ) -> PyResult<Self> {
        let apply = move |x: &ceed::Vector, y: &mut ceed::Vector| {
            let x = x.read()?;
            let image = Python::attach(|py| apply.call1(py, (bytes(py, &x),))?.extract::<Host>(py));
            y.copy_from_slice(&image.map_err(carried)?)
        };
        detached(py, || Handle::callback(&context.0, shape, apply)).map(Self)
    }

    /// Of a restriction.
    fn evaluation(&self, py: Python<'_>, basis: Basis, eval: &str) -> PyResult<Self> {
        detached(py, || Handle::evaluation(&self.0, &basis.element()?, eval.parse()?)).map(Self)
    }

    /// Of a restriction. The geometry is its degree, its restriction and its coordinates.
    fn gallery(
        &self,
        py: Python<'_>,
        name: &str,
        basis: Basis,
        geometry: (usize, Py<Self>, Host),
        fixed: Host<i64>,
        parameters: HashMap<String, f64>,
    ) -> PyResult<Self> {
        detached(py, || {
            Handle::gallery(&Gallery {
                name: name.parse()?,
                element: basis.element()?,
                restriction: &self.0,
                coordinate_degree: geometry.0,
                coordinate_restriction: &geometry.1.get().0,
                coordinates: &geometry.2,
                fixed: &fixed,
                parameters: &Vec::from_iter(parameters.iter().map(|(name, &value)| (&**name, value))),
            })
        })
        .map(Self)
    }

    fn with_wells(&self, py: Python<'_>, cell_dim: usize) -> PyResult<Self> {
        detached(py, || Handle::with_wells(&self.0, cell_dim)).map(Self)
    }

    fn assemble(&self, py: Python<'_>) -> PyResult<Self> {
        detached(py, || self.0.assemble()).map(Self)
    }

    #[getter]
    fn shape(&self) -> (usize, usize) {
        self.0.shape()
    }

    fn apply(&self, py: Python<'_>, x: &Vector, y: &Vector) -> PyResult<()> {
        detached(py, || self.0.apply(&x.handle, &y.handle))
    }

    fn apply_transposed(&self, py: Python<'_>, x: &Vector, y: &Vector) -> PyResult<()> {
        detached(py, || self.0.apply_transposed(&x.handle, &y.handle))
    }

    fn set_values(&self, py: Python<'_>, values: Host) -> PyResult<()> {
        detached(py, || self.0.set_values(Values::Host(&values)))
    }

    fn set_values_from(&self, py: Python<'_>, values: &Vector) -> PyResult<()> {
        detached(py, || values.handle.read(|values| self.0.set_values(Values::Backend(values))))
    }

    fn block_size(&self, py: Python<'_>) -> PyResult<usize> {
        detached(py, || self.0.read_matrix(|matrix| Ok(matrix.pattern().block_size())))
    }

    fn whole_block_size(&self, py: Python<'_>) -> PyResult<usize> {
        detached(py, || self.0.read_matrix(|matrix| Ok(matrix.pattern().whole_block_size())))
    }

    fn ilu_block_size(&self, py: Python<'_>) -> PyResult<usize> {
        detached(py, || {
            self.0.read_matrix(|matrix| matrix.pattern().ilu_block_size(&matrix.values().read()?))
        })
    }

    /// The bytes of a matrix's row offsets, columns and values.
    fn bsr<'py>(&self, py: Python<'py>) -> PyResult<[Bound<'py, PyByteArray>; 3]> {
        let copy = |matrix: &ceed::Matrix| Ok((matrix.pattern().clone(), matrix.values().to_vec()?));
        let (pattern, values) = detached(py, || self.0.read_matrix(copy))?;
        Ok([bytes(py, pattern.row_offsets()), bytes(py, pattern.columns()), bytes(py, &values)])
    }

    fn set_wells(&self, py: Python<'_>, wells: Vec<Well>) -> PyResult<usize> {
        detached(py, || self.0.set_wells(|set, _| wells.iter().map(|well| well.add_to(set)).collect()))
    }

    fn reduce_rhs(&self, py: Python<'_>, r_w: &Vector, r: &Vector) -> PyResult<()> {
        detached(py, || self.0.reduce_rhs(&r_w.handle, &r.handle))
    }

    fn recover(&self, py: Python<'_>, r_w: &Vector, x: &Vector, x_w: &Vector) -> PyResult<()> {
        detached(py, || self.0.recover(&r_w.handle, &x.handle, &x_w.handle))
    }

    fn set_parameter(&self, py: Python<'_>, name: &str, value: f64) -> PyResult<()> {
        detached(py, || self.0.set_parameter(name, value))
    }

    fn lift(&self, py: Python<'_>, values: &Vector, b: &Vector) -> PyResult<()> {
        detached(py, || self.0.lift(&values.handle, &b.handle))
    }

    fn impose(&self, py: Python<'_>, values: &Vector, u: &Vector) -> PyResult<()> {
        detached(py, || self.0.impose(&values.handle, &u.handle))
    }

    fn diagonal(&self, py: Python<'_>, diagonal: &Vector) -> PyResult<()> {
        detached(py, || self.0.diagonal(&diagonal.handle))
    }
}
