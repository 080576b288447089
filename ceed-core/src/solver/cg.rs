//! Preconditioned conjugate gradients.

use super::cycle::End;
use super::listing::Line::{Apply, Precondition, Run};
use super::listing::{D, DECREASE, Listing, R, Z, register, vector};
use crate::backend::{Expr, Formula, Register, Slot, Step};

const P: Slot = vector(0);
const Q: Slot = vector(1);

const RHO: Register = register(0);
/// 1 / ρ of the iteration before; 0 in the first, which makes β = 0.
const RHO_INVERSE: Register = register(1);
const ALPHA: Register = register(2);
const ALPHA_BEFORE: Register = register(3);
const BETA: Register = register(4);
const P_Q: Register = register(5);

pub(super) fn listing() -> Listing {
    // With a definite operator and preconditioner, of either sign, ρ and α never change sign.
    let iteration = vec![
        Precondition(R),
        Run(Step::new()
            .dot(RHO, R, Z)
            .set(BETA, RHO * RHO_INVERSE)
            .stop_if(RHO.equals(0.0), End::Breakdown)
            .stop_if(BETA.less_than(0.0), End::Breakdown)
            .set(RHO_INVERSE, Expr::from(1.0) / RHO)),
        Run(Step::new().update(P, Z + P * BETA)),
        Apply(P, Q),
        Run(Step::new()
            .dot(P_Q, P, Q)
            .divide(ALPHA, RHO, P_Q)
            .stop_if((ALPHA_BEFORE / ALPHA).less_than(0.0), End::Breakdown)
            .set(ALPHA_BEFORE, ALPHA)
            .set(DECREASE, ALPHA * RHO * 0.5)),
        Run(Step::new().update(D, D + P * ALPHA).update(R, R - Q * ALPHA).test_residual()),
    ];

    Listing {
        vectors: 2,
        recovers_from_breakdown: false,
        // Its residual may rest for very long while the error falls.
        patience: None,
        start: Step::new().fill(P, 0.0),
        passes: vec![iteration],
    }
}
