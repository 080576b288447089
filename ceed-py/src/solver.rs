//! Preconditioners, and solves that Ctrl-C can stop.

use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use ceed::{Error, Progress, Recipe};
use ceed_handles::{Levels, Watch};
use pyo3::prelude::*;

use crate::context::{Context, Vector, copies};
use crate::errors::{detached, exception};
use crate::operator::Operator;

/// How often a solve looks for a signal. That takes the GIL, for which a busy thread makes it wait 5 ms.
const SIGNAL_INTERVAL: Duration = Duration::from_millis(200);

#[pyclass(frozen, module = "ceed._native")]
pub struct Preconditioner(ceed_handles::Preconditioner);

#[pymethods]
impl Preconditioner {
    #[new]
    fn new(
        py: Python<'_>,
        a: &Operator,
        kind: &str,
        block_sizes: Option<Vec<usize>>,
        ordering: Option<&str>,
        pressure_index: Option<usize>,
        near_null_space: Vec<Py<Vector>>,
    ) -> PyResult<Self> {
        detached(py, || {
            let recipe = Recipe {
                kind: kind.parse()?,
                block_sizes: block_sizes.as_deref(),
                ordering: ordering.map(str::parse).transpose()?,
                pressure_index,
                near_null_space: &copies(&near_null_space)?,
            };
            ceed_handles::Preconditioner::analyse(&a.0, &recipe).map(Self)
        })
    }

    #[staticmethod]
    fn from_operator(py: Python<'_>, inverse: &Operator) -> PyResult<Self> {
        detached(py, || ceed_handles::Preconditioner::from_operator(&inverse.0)).map(Self)
    }

    #[getter]
    fn pressure_index(&self, py: Python<'_>) -> PyResult<Option<usize>> {
        detached(py, || self.0.read(|approximation| Ok(approximation.pressure_index())))
    }

    fn refresh(&self, py: Python<'_>, a: &Operator, rebuild: bool) -> PyResult<()> {
        detached(py, || self.0.refresh(&a.0, if rebuild { Levels::ChooseAnew } else { Levels::Keep }))
    }

    fn apply(&self, py: Python<'_>, r: &Vector, z: &Vector) -> PyResult<()> {
        detached(py, || self.0.apply(&r.handle, &z.handle))
    }
}

/// The fields of `ceed.Report`.
#[derive(IntoPyObject)]
struct Report {
    converged: bool,
    reason: String,
    iterations: f64,
    residual: f64,
    relative_residual: f64,
    reduction: f64,
    history: Vec<f64>,
    seconds: f64,
    summary: String,
}

impl From<ceed::Report> for Report {
    fn from(report: ceed::Report) -> Self {
        Self {
            converged: report.converged(),
            reason: report.reason.to_string(),
            summary: report.to_string(),
            iterations: report.iterations,
            residual: report.residual,
            relative_residual: report.relative_residual,
            reduction: report.reduction,
            seconds: (report.prepare_time + report.solve_time).as_secs_f64(),
            history: report.history,
        }
    }
}

#[pyclass(frozen, module = "ceed._native")]
pub struct Solver(ceed_handles::Solver);

#[pymethods]
impl Solver {
    #[new]
    fn new(py: Python<'_>, context: &Context, method: &str, null_space: Vec<Py<Vector>>) -> PyResult<Self> {
        detached(py, || context.0.solver(method.parse()?, &copies(&null_space)?)).map(Self)
    }

    /// `vectors` are b, x and the guess, and `criteria` the two tolerances and the limit. Not converging is no
    /// exception here.
    fn solve(
        &self,
        py: Python<'_>,
        a: &Operator,
        preconditioner: Option<&Preconditioner>,
        vectors: (Py<Vector>, Py<Vector>, Option<Py<Vector>>),
        criteria: (f64, f64, usize),
        monitor: Option<Py<PyAny>>,
    ) -> PyResult<Report> {
        let (b, x, guess) = (&vectors.0.get().handle, &vectors.1.get().handle, vectors.2.as_ref());
        let (mut raised, mut looked) = (None, Instant::now());
        let mut obey = |stops: PyResult<bool>| match stops.map_err(|exception| raised = Some(exception)) {
            Ok(false) => ControlFlow::Continue(()),
            _ => ControlFlow::Break(()),
        };
        let outcome = detached(py, || {
            // An x that overlaps b is refused before it is overwritten.
            x.write_from(b, |_, x| if guess.is_some() { Ok(()) } else { x.fill(0.0) })?;
            guess.iter().try_for_each(|guess| x.assign(&guess.get().handle))?;
            let solve = |watch: Watch<'_>| {
                self.0.set_criteria(criteria.0, criteria.1, criteria.2)?;
                Ok(self.0.solve(&a.0, preconditioner.map(|m| &m.0), b, x, watch))
            };
            // Another thread must not change the criteria in between.
            self.0.context().in_one_turn(|| match &monitor {
                Some(monitor) => solve(Watch::Monitor(&mut |state: Progress| {
                    obey(Python::attach(|py| {
                        monitor.call1(py, (state.iterations, state.residual))?.is_truthy(py)
                    }))
                })),
                None => solve(Watch::Interrupt(&mut || {
                    if looked.elapsed() < SIGNAL_INTERVAL {
                        return ControlFlow::Continue(());
                    }
                    looked = Instant::now();
                    obey(Python::attach(|py| py.check_signals().map(|()| false)))
                })),
            })
        })?;
        match (raised, outcome) {
            (Some(exception), _) => Err(exception),
            (_, Err(Error::NotConverged(report))) => Ok((*report).into()),
            (_, outcome) => outcome.map(Report::from).map_err(exception),
        }
    }
}
