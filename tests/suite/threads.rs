//! The tuned CPU backend gives the same bits at any number of threads, its own or the caller's.

use ceed::gallery::Poisson;
use ceed::{
    Amg, BlockJacobi, Ceed, Cpr, ElemMap, Error, Form, Ilu0, LinearOperator, Preconditioner, Quadrature,
    Result, Scalar, Schur, SchurBlocks, Shape, Solver,
};
use ceed_conformance::model::{Elements, Field, Graph, Grid, Jacobian, Random, Sparse, narrow, widen};

/// The result of each operation, by name.
type Results = Vec<(&'static str, Vec<f64>)>;

/// Every operation on `model`.
fn results<T: Scalar>(ceed: &Ceed, model: &Sparse<T>) -> Result<Results> {
    let (a, len) = (model.upload(ceed)?, model.rows());
    let (ilu, jacobi) = (Ilu0::new(&a)?, BlockJacobi::new(&a)?);
    let (b, mut z, mut y) =
        (ceed.vector_from(&Random::new(1).values(len))?, ceed.vector(len)?, ceed.vector(len)?);

    a.apply(&b, &mut y)?;
    let mut results = vec![("A b", widen(&y.read()?))];
    results.push(("reductions", widen(&[b.dot(&y)?, y.norm_1()?, y.norm_2()?, y.norm_max()?])));
    y.axpby(T::narrow(0.3), &b, T::narrow(0.7))?;
    results.push(("axpby", widen(&y.read()?)));
    jacobi.apply_transposed(&b, &mut z)?;
    results.push(("block Jacobi", widen(&z.read()?)));
    ilu.apply(&b, &mut z)?;
    results.push(("ILU(0)", widen(&z.read()?)));
    if let Some(fused) = ilu.fused_with(&a) {
        fused.apply(&b, &mut z, &mut y)?;
        results.push(("ILU(0) with the product", widen(&y.read()?)));
    }

    let (amg, cpr) = (Amg::new(&a)?, Cpr::new(&a, 0)?);
    amg.apply(&b, &mut z)?;
    results.push(("AMG", widen(&z.read()?)));
    cpr.apply(&b, &mut z)?;
    results.push(("CPR", widen(&z.read()?)));
    if let Some(joint) = cpr.joint_with(&a) {
        joint.apply_jointly(&b, &mut z, &mut y)?;
        results.push(("CPR with the product", widen(&y.read()?)));
    }

    for (name, solver) in [("BiCGStab", Solver::bicgstab()), ("CG", Solver::cg()), ("GMRES", Solver::gmres())]
    {
        let mut solver = solver.max_iterations(10);
        for m in [&ilu as &dyn Preconditioner<T>, &jacobi] {
            z.fill(T::zero())?;
            let report = match solver.solve(&a, m, &b, &mut z) {
                Err(Error::NotConverged(report)) => *report,
                other => other?,
            };
            assert!(report.iterations >= 2.0, "{name}: {report}");
            results.push((name, [report.history, widen(&z.read()?)].concat()));
        }
    }
    Ok(results)
}

/// Both directions of a restriction, and the transpose of its last block.
fn restricted<T: Scalar>(ceed: &Ceed, map: &ElemMap) -> Result<Results> {
    let (restriction, layout, mut random) = (ceed.restriction::<T>(map)?, map.layout(), Random::new(1));
    let mut vector = |len| ceed.vector_from(&random.values(len));
    let (mut l, mut e, part) = (vector(map.l_len())?, vector(layout.len())?, vector(layout.block_len())?);
    restriction.add_transposed(&e, &mut l)?;
    let mut results = vec![("l + Eᵀe", widen(&l.read()?))];
    restriction.add_transposed_block(layout.blocks() - 1, &part, &mut l)?;
    results.push(("the transpose of a block", widen(&l.read()?)));
    restriction.apply(&l, &mut e)?;
    results.push(("E l", widen(&e.read()?)));
    Ok(results)
}

/// The three operations of wells.
fn eliminated<T: Scalar>(ceed: &Ceed, field: &Field) -> Result<Results> {
    let (wells, mut random) = (ceed.wells(&field.set::<T>()?)?, Random::new(1));
    let mut vector = |len| ceed.vector_from(&random.values(len));
    let (x, mut y) = (vector(field.rows())?, vector(field.rows())?);
    let (r_w, mut x_w) = (vector(wells.unknowns())?, vector(wells.unknowns())?);
    wells.subtract(&x, &mut y)?;
    let mut results = vec![("y − CᵀD⁻¹B x", widen(&y.read()?))];
    wells.reduce_rhs(&r_w, &mut y)?;
    results.push(("r − CᵀD⁻¹r_w", widen(&y.read()?)));
    wells.recover(&r_w, &x, &mut x_w)?;
    results.push(("the well unknowns", widen(&x_w.read()?)));
    Ok(results)
}

/// The conversion to CRS, and every operation of a Levenberg–Marquardt step.
fn reduced<T: Scalar>(ceed: &Ceed, model: &Jacobian) -> Result<Results> {
    let (pattern, values) = (model.pattern()?, narrow::<T>(&model.values));
    let mut crs = ceed.crs(&pattern)?;
    crs.set_values(&values)?;
    let indices = [crs.matrix().row_offsets()?, crs.matrix().columns()?].concat();
    let mut results = vec![("CRS indices", indices.into_iter().map(f64::from).collect())];
    results.push(("CRS values", widen(&crs.matrix().values().read()?)));

    let (mut schur, mut random) = (Schur::new(ceed.cell_matrix(&pattern, model.e_blocks)?)?, Random::new(1));
    let ((rows, columns), n) = (pattern.shape(), schur.shape().0);
    let mut vector = |len| ceed.vector_from(&random.values(len));
    let (mut b, mut x, x_f, mut y) = (vector(rows)?, vector(columns)?, vector(n)?, vector(n)?);
    let jacobian = schur.jacobian_mut();
    jacobian.set_values(&values)?;
    jacobian.scale_columns(&x)?;
    jacobian.apply(&x, &mut b)?;
    results.push(("J x", widen(&b.read()?)));
    jacobian.apply_transposed(&b, &mut x)?;
    results.push(("Jᵀ y", widen(&x.read()?)));
    jacobian.column_norms(&mut x)?;
    results.push(("column norms", widen(&x.read()?)));

    x.fill(T::one())?;
    schur.refresh(&x)?;
    schur.apply(&x_f, &mut y)?;
    results.push(("S x", widen(&y.read()?)));
    schur.reduce_rhs(&b, &mut y)?;
    results.push(("the reduced right-hand side", widen(&y.read()?)));
    schur.back_substitute(&b, &x_f, &mut x)?;
    results.push(("back-substitution", widen(&x.read()?)));
    for (name, kind) in [("Jacobi on FᵀF", SchurBlocks::Normal), ("Jacobi on S", SchurBlocks::Complement)] {
        let mut jacobi = schur.preconditioner(kind)?;
        jacobi.refresh_from(&schur)?;
        jacobi.apply(&x_f, &mut y)?;
        results.push((name, widen(&y.read()?)));
    }
    assert!(results.iter().all(|(_, values)| values.iter().all(|value| value.is_finite())));
    Ok(results)
}

/// Compares the results on several threads with those on one, and returns these.
fn compare<T>(results: impl Fn(&Ceed) -> Result<Results>) -> Result<Results> {
    let on = |threads: usize| results(&Ceed::new(&format!("/cpu/self/opt:threads={threads}"))?);
    let serial = on(1)?;
    for threads in [2, 7] {
        for ((name, found), (_, expected)) in on(threads)?.iter().zip(&serial) {
            let same = found.iter().map(|x| x.to_bits()).eq(expected.iter().map(|x| x.to_bits()));
            assert!(same, "{name} in {} differs between 1 and {threads} threads", std::any::type_name::<T>());
        }
    }
    Ok(serial)
}

fn check_type<T: Scalar>(block_size: usize, graph: &Graph) -> Result<()> {
    let model = Sparse::<T>::diffusion(block_size, graph, 0.0);
    compare::<T>(|ceed| results(ceed, &model)).map(drop)
}

fn check_restriction(elements: &Elements) -> Result<()> {
    let map = elements.map()?;
    compare::<f64>(|ceed| restricted::<f64>(ceed, &map))?;
    compare::<f32>(|ceed| restricted::<f32>(ceed, &map)).map(drop)
}

fn check(block_size: usize, graph: &Graph) -> Result<()> {
    check_type::<f64>(block_size, graph)?;
    check_type::<f32>(block_size, graph)
}

fn grid() -> Graph {
    Graph::grid_7([37, 31, 29])
}

#[test]
fn a_grid_in_natural_order_gives_the_same_bits() -> Result<()> {
    check(3, &grid())
}

#[test]
fn a_shuffled_grid_gives_the_same_bits() -> Result<()> {
    check(3, &grid().shuffled(&mut Random::new(2)))
}

#[test]
fn a_grid_in_level_order_gives_the_same_bits() -> Result<()> {
    check(3, &grid().by_level())
}

#[test]
fn a_scalar_27_point_grid_gives_the_same_bits() -> Result<()> {
    check(1, &Graph::grid_27([41, 37, 31]))
}

#[test]
fn large_scalar_factors_are_the_reference_s_and_give_the_same_bits() -> Result<()> {
    let (cube, mut random) = (Graph::grid_7([47, 41, 37]), Random::new(2));
    let faults = (0..cube.rows().len()).step_by(3).map(|row| (row, row.saturating_sub(random.index(2..60))));
    let faulted = cube.with(Vec::from_iter(faults));
    let reference = Ceed::new("/cpu/self/ref")?;
    for graph in [faulted.shuffled(&mut random), Graph::grid_7([1500, 50, 1]), faulted, cube] {
        let model = Sparse::<f64>::dominant(1, &graph, &mut random);
        let r = random.values(model.rows());
        let results = |ceed: &Ceed| {
            let (a, r) = (model.upload(ceed)?, ceed.vector_from(&r)?);
            let (ilu, mut z, mut y) = (Ilu0::new(&a)?, r.zeros_like()?, r.zeros_like()?);
            match ilu.joint() {
                Some(joint) => joint.apply_jointly(&r, &mut z, &mut y)?,
                None => ilu.apply(&r, &mut z).and_then(|()| a.apply(&z, &mut y))?,
            }
            Ok(vec![("M⁻¹ r", z.to_vec()?), ("A M⁻¹ r", y.to_vec()?)])
        };
        for ((name, found), (_, expected)) in compare::<f64>(results)?.iter().zip(results(&reference)?) {
            assert!(found.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-13), "{name}");
        }
    }
    Ok(())
}

#[test]
fn blocks_of_a_run_time_size_give_the_same_bits() -> Result<()> {
    check(5, &Graph::grid_7([23, 19, 17]))
}

#[test]
fn threads_that_open_their_own_contexts_or_share_one_get_the_same_bits() -> Result<()> {
    let model = Sparse::<f64>::diffusion(3, &Graph::grid_7([17, 15, 13]), 0.0);
    let open = || Ceed::new("/cpu/self/opt:threads=2");
    let shared = open()?;
    let alone = results(&shared, &model)?;
    std::thread::scope(|scope| {
        let (model, shared) = (&model, &shared);
        let threads = [false, false, true, true].map(|shares| {
            scope.spawn(move || results(&if shares { shared.clone() } else { open()? }, model))
        });
        threads.into_iter().try_for_each(|thread| thread.join().unwrap().map(|found| assert!(found == alone)))
    })
}

#[test]
fn multigrids_are_applied_by_several_threads_after_the_one_that_made_them_has_ended() -> Result<()> {
    let model = Sparse::<f64>::diffusion(3, &Graph::grid_7([7, 6, 5]), 0.0);
    for resource in ["/cpu/self/opt:threads=2", "/emulator/32"] {
        let make = || {
            let ceed = Ceed::new(resource)?;
            let a = model.upload(&ceed)?;
            Ok::<_, Error>((
                ceed.vector_from(&Random::new(1).values(model.rows()))?,
                Amg::new(&a)?,
                Cpr::new(&a, 0)?,
            ))
        };
        let (r, amg, cpr) = std::thread::scope(|scope| scope.spawn(make).join().unwrap())?;
        let apply = || {
            let (mut y, mut z) = (r.zeros_like()?, r.zeros_like()?);
            amg.apply(&r, &mut y)?;
            cpr.apply(&y, &mut z)?;
            z.to_vec()
        };
        let together = std::thread::scope(|scope| {
            [(); 4].map(|()| scope.spawn(apply)).map(|thread| thread.join().unwrap())
        });
        for found in together {
            assert!(found? == apply()?, "{resource}");
        }
    }
    Ok(())
}

/// Three components that do not overlap.
fn cube(edge: usize) -> Elements {
    Elements::cube(edge, 3, (edge + 1).pow(3))
}

#[test]
fn a_lexicographic_restriction_gives_the_same_bits() -> Result<()> {
    check_restriction(&cube(29))
}

#[test]
fn a_shuffled_restriction_gives_the_same_bits() -> Result<()> {
    check_restriction(&cube(29).shuffled(&mut Random::new(2)))
}

#[test]
fn a_restriction_whose_components_overlap_gives_the_same_bits() -> Result<()> {
    [0, 1, 5000].into_iter().try_for_each(|stride| check_restriction(&Elements::cube(29, 3, stride)))
}

#[test]
fn a_blocked_and_curl_oriented_restriction_gives_the_same_bits() -> Result<()> {
    let elements = cube(29).curl_oriented(&mut Random::new(3));
    [8, 10_000].into_iter().try_for_each(|width| check_restriction(&elements.clone().blocked(width)))
}

#[test]
fn an_e_vector_too_large_for_the_cache_gives_the_same_bits() -> Result<()> {
    fn check_streamed<T: Scalar>(map: &ElemMap) -> Result<()> {
        assert!(map.layout().len() * size_of::<T>() > 24 << 20);
        let results = compare::<T>(|ceed| restricted::<T>(ceed, map))?;
        // No conformance case is long enough to be written past the cache, so the values are checked too.
        let (l, e) = (&results[1].1, &results[2].1);
        assert!(e.iter().enumerate().all(|(k, &e)| e == l[map.l_index(k / 24, k % 8, k / 8 % 3)]));
        Ok(())
    }
    let map = cube(65).map()?;
    check_streamed::<f64>(&map)?;
    check_streamed::<f32>(&map)
}

#[test]
fn wells_give_the_same_bits() -> Result<()> {
    let add =
        |field: Field, k: usize| field.standard(20, 4, 10).multisegment(4, &Graph::chain(50 + k % 50), 40);
    let field = (0..120).fold(Field::new(30_000, 3), add);
    compare::<f64>(|ceed| eliminated::<f64>(ceed, &field))?;
    compare::<f32>(|ceed| eliminated::<f32>(ceed, &field)).map(drop)
}

fn check_jacobian(model: &Jacobian) -> Result<()> {
    assert!(model.values.len() > 500_000);
    compare::<f64>(|ceed| reduced::<f64>(ceed, model))?;
    compare::<f32>(|ceed| reduced::<f32>(ceed, model)).map(drop)
}

#[test]
fn bundle_adjustment_gives_the_same_bits() -> Result<()> {
    check_jacobian(&Jacobian::scene([2, 3, 9], 12_000, 20, &mut Random::new(4)))
}

#[test]
fn an_irregular_jacobian_gives_the_same_bits() -> Result<()> {
    check_jacobian(&Jacobian::irregular(50_000, [300, 30], &mut Random::new(5)))
}

#[test]
fn a_matrix_free_operator_gives_the_same_bits() -> Result<()> {
    let grid = Grid::new(&Quadrature::gauss(Shape::Hexahedron, 4)?, &[23, 19, 17]);
    let (geometry, u) = (grid.warped(1, 3)?, grid.field(2, 1)?);
    let form = Form::new(Poisson::<3>).active("u", &u.space()?).fix(&grid.left(2, 1));
    let form = form.passive("x", &geometry.x.space()?, &geometry.coordinates);
    let results = |ceed: &Ceed| {
        let (a, mut y) = (ceed.operator(&form)?, ceed.vector(u.size())?);
        a.apply(&ceed.vector_from(&Random::new(1).values(u.size()))?, &mut y)?;
        Ok(vec![("A x", y.to_vec()?), ("the diagonal", a.diagonal()?.to_vec()?)])
    };
    compare::<f64>(results).map(drop)
}
