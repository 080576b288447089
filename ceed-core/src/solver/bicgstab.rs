//! Right-preconditioned BiCGStab, which tests its residual after each half of an iteration.

use super::cycle::End;
use super::listing::Line::{PreconditionAndApply, Run};
use super::listing::{D, Listing, Patience, R, Z, register, vector};
use crate::backend::{Formula, Register, Slot, Step};

const SHADOW: Slot = vector(0);
const P: Slot = vector(1);
const V: Slot = vector(2);
const T: Slot = vector(3);

const RHO: Register = register(0);
const RHO_NEXT: Register = register(1);
const ALPHA: Register = register(2);
const BETA: Register = register(3);
const OMEGA: Register = register(4);
const SHADOW_V: Register = register(5);
const T_R: Register = register(6);
const T_T: Register = register(7);

pub(super) fn listing() -> Listing {
    let start = Step::new().update(SHADOW, R).fill(P, 0.0).fill(V, 0.0).dot(RHO, R, R);

    let bicg_half = vec![
        Run(Step::new().update(P, R + P * BETA - V * (BETA * OMEGA))),
        PreconditionAndApply(P, V),
        Run(Step::new().dot(SHADOW_V, SHADOW, V).divide(ALPHA, RHO, SHADOW_V)),
        Run(Step::new().update(D, D + Z * ALPHA).update(R, R - V * ALPHA).test_residual()),
    ];

    let stabilising_half = vec![
        PreconditionAndApply(R, T),
        Run(Step::new().dot(T_R, T, R).dot(T_T, T, T).divide(OMEGA, T_R, T_T)),
        Run(Step::new()
            .update(D, D + Z * OMEGA)
            .update(R, R - T * OMEGA)
            .dot(RHO_NEXT, SHADOW, R)
            .test_residual()
            .set(BETA, (RHO_NEXT / RHO) * (ALPHA / OMEGA))
            .stop_if(RHO_NEXT.equals(0.0), End::Breakdown)
            .stop_if(BETA.not_finite(), End::Breakdown)
            .set(RHO, RHO_NEXT)),
    ];

    // On a singular system without a solution, it can wander without ever diverging.
    let patience = Some(Patience { passes_per_row: 32, vectors: [SHADOW, T] });
    Listing {
        vectors: 4,
        recovers_from_breakdown: true,
        patience,
        start,
        passes: vec![bicg_half, stabilising_half],
    }
}
