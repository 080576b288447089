//! Wells that cross from rank to rank.

use ceed::io::reservoir::{Reservoir, WELL_DIM, Well};
use ceed::mpi::SpreadPreconditioner;
use ceed::{Ilu0, Perforations, PreconditionerKind, Recipe, Solver, WellMatrix, WellPressure, WellSet};

use crate::launch::{assert_close, assert_fails, on_ranks};
use crate::simulator::{Local, diffusion, pattern};

/// The well with those of its perforations that this rank owns, if there are any.
fn own_part(well: &Well, local: &Local) -> Option<Well> {
    let mut part =
        Well { segment_offsets: vec![0], cells: Vec::new(), b: Vec::new(), c: Vec::new(), ..well.clone() };
    for run in well.segment_offsets.windows(2) {
        for k in run[0] as usize..run[1] as usize {
            let place = local.cells.iter().position(|&cell| cell == well.cells[k] as usize);
            if let Some(cell) = place.filter(|&cell| local.owned[cell]) {
                part.cells.push(cell as u32);
                part.b.extend(&well.b[k * 3 * WELL_DIM..][..3 * WELL_DIM]);
                part.c.extend(&well.c[k * 3 * WELL_DIM..][..3 * WELL_DIM]);
            }
        }
        part.segment_offsets.push(part.cells.len() as u32);
    }
    (!part.cells.is_empty()).then_some(part)
}

#[test]
fn cells_and_wells_come_out_as_they_do_whole_while_wells_are_shut() {
    on_ranks(&[1, 3, 4], |team, ceed| {
        let system =
            Reservoir::new([14, 14, 12]).standard_wells(3, 12).multisegment_wells(2, 20).generate()?;
        let (whole, local) =
            (ceed.matrix(&pattern(&system), &system.values)?, Local::new(team, ceed, &system)?);
        let (a, recipe) = (local.matrix()?, Recipe { kind: PreconditionerKind::Cpr, ..Recipe::default() });
        let mut cpr = SpreadPreconditioner::analyse(&a, &recipe, 0)?;
        let mut wells = local.partition.wells(&WellSet::new(local.cells.len(), 3)?, &[])?;
        for open in [&system.wells[..], &system.wells[..], &system.wells[1..4]] {
            let mut set = WellSet::new(system.rhs.len() / 3, 3)?;
            let ranges = open.iter().map(|well| well.add_to(&mut set)).collect::<Result<Vec<_>, _>>()?;
            let (all, r_w) = (
                ceed.wells(&set)?,
                ceed.vector_from(&Vec::from_iter(open.iter().flat_map(|well| well.rhs.clone())))?,
            );
            let (mut r, mut cells, mut unknowns) =
                (ceed.vector_from(&system.rhs)?, ceed.vector(system.rhs.len())?, r_w.zeros_like()?);
            all.reduce_rhs(&r_w, &mut r)?;
            Solver::bicgstab().rtol(1e-11).solve(
                &all.eliminated_from(&whole)?,
                &Ilu0::new(&whole)?,
                &r,
                &mut cells,
            )?;
            all.recover(&r_w, &cells, &mut unknowns)?;

            // Ranks list their wells in different orders.
            let mut own: Vec<_> =
                open.iter().zip(0..).filter_map(|(well, id)| Some((id, own_part(well, &local)?))).collect();
            let turn = team.rank().min(own.len());
            own.rotate_left(turn);
            let ids: Vec<u64> = own.iter().map(|own| own.0).collect();
            assert!(team.size() == 1 || team.all_lists(&ids)?.concat().len() > open.len());
            let mut set = WellSet::new(local.cells.len(), 3)?;
            own.iter().try_for_each(|(_, well)| well.add_to(&mut set).map(drop))?;
            wells.replace(&set, &ids)?;
            cpr.set_wells(&a, &wells, &vec![WellPressure { unknown: 1, controlled: false }; set.len()])?;
            cpr.refresh(&a)?;

            let r_w = ceed.vector_from(&Vec::from_iter(own.iter().flat_map(|own| own.1.rhs.clone())))?;
            let (mut r, mut x, mut x_w) =
                (local.spread(&system.rhs)?, local.partition.vector()?, r_w.zeros_like()?);
            wells.reduce_rhs(&r_w, &mut r)?;
            let report =
                Solver::bicgstab().rtol(1e-11).solve(&wells.eliminated_from(&a), &cpr, &r, &mut x)?;
            assert!(report.iterations < 40.0, "{report}");
            wells.recover(&r_w, &x, &mut x_w)?;
            assert_close(&local.whole(&x)?, &cells.read()?, 1e-7);
            let places = ids.iter().flat_map(|&id| ranges[id as usize].clone());
            let bits = Vec::from_iter(
                places.zip(x_w.to_vec()?).map(|(place, value)| [place as u64, value.to_bits()]),
            );
            let distinct = std::collections::BTreeSet::from_iter(team.all_lists(&bits)?.concat());
            assert_eq!(distinct.len(), unknowns.len(), "the ranks of a well have the same bits");
            let unknowns = unknowns.to_vec()?;
            assert_close(
                &x_w.read()?,
                &Vec::from_iter(ids.iter().flat_map(|&id| unknowns[ranges[id as usize].clone()].to_vec())),
                1e-7,
            );
        }
        Ok(())
    });
}

#[test]
fn a_bad_well_is_named_on_all_ranks() {
    on_ranks(&[2], |team, ceed| {
        let local = Local::new(team, ceed, &diffusion([4, 1, 1], 1.0))?;
        let [ghost, own] =
            [false, true].map(|owned| local.owned.iter().position(|&flag| flag == owned).unwrap());
        let wells = |cell: usize, d: &[f64], ids: &[u64]| {
            let (mut set, dim, cells) = (WellSet::new(local.cells.len(), 1)?, d.len().isqrt(), [cell]);
            let blocks = Perforations::new(&cells, &[1.0; 2][..dim]);
            ids.iter().try_for_each(|_| set.add(dim, blocks, blocks, WellMatrix::Dense(d)).map(drop))?;
            local.partition.wells(&set, ids)
        };
        let is_last = team.rank() == 1;
        assert_fails(
            wells(if is_last { ghost } else { own }, &[1.0], &[8]),
            "well 8 perforates the ghost cell",
        );
        assert_fails(wells(own, &[f64::from(!is_last)], &[8]), "D of well 8 is singular");
        assert_fails(wells(own, &[1.0], &[8, 8][..1 + team.rank()]), "rank 1 has well 8 twice");
        assert_fails(
            wells(own, if is_last { &[1.0, 0.0, 0.0, 1.0] } else { &[1.0] }, &[8]),
            "1 unknowns on rank 0, and 2 on rank 1",
        );
        assert_fails(wells(own, &[1.0 + f64::from(is_last)], &[8]), "well 8 differ in its matrix D");
        let (r_w, mut r) = (ceed.vector_from(&[f64::from(is_last)])?, local.partition.vector()?);
        assert_fails(wells(own, &[1.0], &[8])?.reduce_rhs(&r_w, &mut r), "differ in its right-hand side");
        Ok(())
    });
}
