//! Levenberg–Marquardt, with each step from CG on the cameras' Schur complement.

use std::ops::ControlFlow;

use ceed::io::bal::Problem;
use ceed::{
    Ceed, CellPattern, Error, LinearOperator, PinnedBuffer, Reason, Schur, SchurBlocks, SchurJacobi, Solver,
    Vector,
};

pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const MAX_STEPS: usize = 100;
/// The search ends when a step changes the cost by less than this share.
const COST_TOLERANCE: f64 = 1e-6;
/// CG ends when iteration k adds less than `FORCING / k` of the model's decrease (Nash and Sofer, 1990).
const FORCING: f64 = 0.1;
/// Moving the whole scene changes no pixel, so the equations are singular without some damping.
const LEAST_DAMPING: f64 = 1e-10;

/// Improves `x`, with a line of output for each step, and returns its cost.
pub fn minimise(ceed: &Ceed, problem: &Problem, x: &mut Vec<f64>) -> Result<f64> {
    let mut model = Model::new(ceed, problem)?;
    let mut cost = model.linearise(problem, x)?;
    if !cost.is_finite() {
        return Err("the cost is not finite: a point may lie in the plane of a camera that sees it".into());
    }
    let (mut damping, mut growth) = (1e-4, 2.0);
    for step in 1..=MAX_STEPS {
        let iterations = model.solve(damping, FORCING)?;
        let trial: Vec<f64> = x.iter().zip(&*model.step.read()?).map(|(x, step)| x - step).collect();
        let (trial_cost, predicted) = (problem.cost(&trial)?, model.predicted_decrease()?);
        let (decrease, gain) = (cost - trial_cost, (cost - trial_cost) / predicted);
        let accepted = decrease > 0.0 && gain > 1e-3;
        let verdict = if accepted { "accepted" } else { "rejected" };
        println!(
            "step {step:3}: damping {damping:.1e}, {iterations:3} iterations, cost {trial_cost:.4}, {verdict}"
        );

        // Nielsen's rule: trust the model more, the better it predicted the decrease.
        if accepted {
            *x = trial;
            cost = model.linearise(problem, x)?;
            damping *= (1.0 - (2.0 * gain - 1.0).powi(3)).max(1.0 / 3.0);
            (damping, growth) = (damping.max(LEAST_DAMPING), 2.0);
        } else {
            (damping, growth) = (damping * growth, 2.0 * growth);
        }
        if decrease.abs() <= COST_TOLERANCE * cost {
            break;
        }
    }
    Ok(cost)
}

/// The linear model ½‖r − J·step‖² of the cost at x − step. Only r, J and the step cross to or from a GPU.
pub struct Model {
    pub schur: Schur,
    pub r: Vector,
    pub step: Vector,
    jacobi: SchurJacobi,
    solver: Solver,
    /// r and J, where the camera model writes them.
    host: [PinnedBuffer; 2],
    /// The norms of J's columns.
    norms: Vector,
    /// The diagonal of D.
    d: Vector,
    camera_rhs: Vector,
    camera_step: Vector,
    /// J·step
    change: Vector,
}

impl Model {
    /// Analyses the problem's structure, and allocates.
    pub fn new(ceed: &Ceed, problem: &Problem) -> Result<Self> {
        let cells = problem.cells();
        let pattern = CellPattern::new(cells.arrays())?;
        let schur = Schur::new(ceed.cell_matrix(&pattern, problem.points())?)?;
        let ((rows, columns), camera_columns) = (pattern.shape(), schur.shape().0);
        Ok(Self {
            jacobi: schur.preconditioner(SchurBlocks::Complement)?,
            schur,
            r: ceed.vector(rows)?,
            step: ceed.vector(columns)?,
            solver: Solver::cg().rtol(1e-10).max_iterations(500),
            host: [ceed.pinned_buffer(rows)?, ceed.pinned_buffer(cells.value_count)?],
            norms: ceed.vector(columns)?,
            d: ceed.vector(columns)?,
            camera_rhs: ceed.vector(camera_columns)?,
            camera_step: ceed.vector(camera_columns)?,
            change: ceed.vector(rows)?,
        })
    }

    /// Takes r and J at `x`, and returns the cost there.
    pub fn linearise(&mut self, problem: &Problem, x: &[f64]) -> Result<f64> {
        let [residuals, values] = &mut self.host;
        let cost = problem.linearise(x, residuals, values)?;
        self.r.copy_from_slice(residuals)?;
        self.schur.jacobian_mut().set_values(values)?;
        self.schur.jacobian().column_norms(&mut self.norms)?;
        Ok(cost)
    }

    /// Solves (JᵀJ + D²) step = Jᵀr with D² = damping · diag(JᵀJ), and returns CG's iterations.
    pub fn solve(&mut self, damping: f64, forcing: f64) -> Result<f64> {
        // The tiny addend keeps a point or a camera that has no observations from being singular.
        self.d.fill(1e-12)?;
        self.d.axpy(damping.sqrt(), &self.norms)?;
        // After a rejected step J is unchanged, and this takes only the new damping.
        self.schur.refresh(&self.d)?;
        self.jacobi.refresh_from(&self.schur)?;
        self.schur.reduce_rhs(&self.r, &mut self.camera_rhs)?;

        let mut before = 0.0;
        let monitor = |now: ceed::Progress| {
            let added = now.model_decrease - std::mem::replace(&mut before, now.model_decrease);
            let enough = now.iterations * added < forcing * now.model_decrease;
            if enough { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        };
        let Self { schur, jacobi, solver, camera_rhs, camera_step, .. } = self;
        camera_step.fill(0.0)?;
        let report = match solver.solve_monitored(schur, jacobi, camera_rhs, camera_step, monitor) {
            // Any iterate of CG is a step worth trying.
            Err(Error::NotConverged(report)) if report.reason != Reason::NotFinite => *report,
            other => other?,
        };
        schur.back_substitute(&self.r, camera_step, &mut self.step)?;
        Ok(report.iterations)
    }

    /// ½‖r‖² − ½‖r − J·step‖²
    fn predicted_decrease(&mut self) -> Result<f64> {
        self.schur.jacobian().apply(&self.step, &mut self.change)?;
        Ok(self.change.dot(&self.r)? - 0.5 * self.change.dot(&self.change)?)
    }
}
