//! Cases for block ILU(0).

use ceed_core::{BlockPattern, Ceed, Error, FnOperator, Ilu0, LinearOperator, Preconditioner, Scalar};

use crate::Outcome;
use crate::blocks::{awkward_blocks, check_awkward, singular_blocks};
use crate::check::{close, concurrently, each, ensure, equal, leaks_nothing, refused, same_bits};
use crate::fixture::{borrowed_image, image, other_context, poisoned};
use crate::model::{Factors, Graph, Random, Sparse, narrow, widen};

/// The error allowed in a solve with the factors of a [`Sparse::dominant`] matrix.
const ROUNDINGS: f64 = 64.0;

/// `ilu` holds the factors of `factored`, and any fused form multiplies by `a`, whose values
/// are those of `multiplied`.
fn check_factors<T: Scalar>(
    ceed: &Ceed,
    (ilu, factored): (&Ilu0<T>, &Sparse<T>),
    (a, multiplied): (&dyn LinearOperator<T>, &Sparse<T>),
) -> Outcome {
    // Two right-hand sides, so that nothing left by the first sweep can pass for the second's.
    let (factors, len, mut random) = (Factors::new(factored), factored.rows(), Random::new(0));
    let r = random.values(len);
    close("M⁻¹ r", &image(ceed, &r, len, |r, z| ilu.apply(r, z))?, &factors.solve(&widen(&r)), ROUNDINGS)?;

    let r = random.values(len);
    let expected = factors.solve(&widen(&r));
    close("M⁻¹ r again", &image(ceed, &r, len, |r, z| ilu.apply(r, z))?, &expected, ROUNDINGS)?;

    if let Some(joint) = a.matrix_part().and_then(|a| ilu.joint_with(a)) {
        let mut z = poisoned(ceed, len)?;
        let y = borrowed_image(ceed, &r, len, |r, y| joint.apply_jointly(r, &mut z, y))?;
        close("the joint M⁻¹ r", &z.to_vec()?, &expected, ROUNDINGS)?;
        close("the joint A M⁻¹ r", &y, &multiplied.product(&widen(&z.to_vec()?)), ROUNDINGS)?;
    }
    let Some(fused) = ilu.fused_with(a) else { return Ok(()) };
    let enter = |r: &[T]| borrowed_image(ceed, r, len, |r, working| fused.enter(r, working));
    let mut working = poisoned(ceed, len)?;
    let y = borrowed_image(ceed, &enter(&r)?, len, |r, y| fused.apply(r, &mut working, y))?;
    let z = borrowed_image(ceed, &working.to_vec()?, len, |working, z| fused.leave(working, z))?;
    close("M⁻¹ r beside the product", &z, &expected, ROUNDINGS)?;
    close("A M⁻¹ r", &y, &widen(&enter(&narrow(&multiplied.product(&widen(&z))))?), ROUNDINGS)
}

fn check_model<T: Scalar>(ceed: &Ceed, model: &Sparse<T>) -> Outcome {
    let a = model.upload(ceed)?;
    check_factors(ceed, (&Ilu0::new(&a)?, model), (&a, model))
}

fn check_graph<T: Scalar>(ceed: &Ceed, block_sizes: &[usize], graph: &Graph) -> Outcome {
    each("block size", block_sizes, |&size| {
        check_model(ceed, &Sparse::<T>::dominant(size, graph, &mut Random::new(1)))
    })
}

fn check_orderings<T: Scalar>(ceed: &Ceed, block_sizes: &[usize], graph: &Graph) -> Outcome {
    let shuffled = graph.shuffled(&mut Random::new(2));
    [("natural order", graph), ("shuffled", &shuffled), ("level order", &graph.by_level())]
        .into_iter()
        .try_for_each(|(name, graph)| check_graph::<T>(ceed, block_sizes, graph).map_err(|f| f.within(name)))
}

pub fn sizes_zero_and_one_factor<T: Scalar>(ceed: &Ceed) -> Outcome {
    each("block rows", 0..3, |len| check_graph::<T>(ceed, &[1, 3], &Graph::chain(len)))
}

pub fn chains_factor_without_deadlock<T: Scalar>(ceed: &Ceed) -> Outcome {
    each("block rows", [33, 65, 1000], |len| check_graph::<T>(ceed, &[1, 2, 3, 4], &Graph::chain(len)))
}

pub fn a_tridiagonal_matrix_is_inverted_exactly<T: Scalar>(ceed: &Ceed) -> Outcome {
    let mut random = Random::new(3);
    let model = Sparse::<T>::dominant(3, &Graph::chain(65), &mut random);
    let (ilu, x) = (Ilu0::new(&model.upload(ceed)?)?, random.values(model.rows()));
    let b = narrow(&model.product(&x));
    close("M⁻¹ A x", &image(ceed, &b, b.len(), |r, z| ilu.apply(r, z))?, &x, ROUNDINGS)
}

pub fn diagonal_and_triangular_patterns_factor<T: Scalar>(ceed: &Ceed) -> Outcome {
    each("(lower, upper)", [(false, false), (true, false), (false, true)], |(lower, upper)| {
        let below = (1..700).flat_map(|row| [(row, row - 1), (row, row / 2)]);
        let above = below.clone().map(|(row, column)| (column, row));
        check_graph::<T>(
            ceed,
            &[1, 3],
            &Graph::new(700, below.filter(|_| lower).chain(above.filter(|_| upper))),
        )
    })
}

pub fn a_dense_row_or_column_factors<T: Scalar>(ceed: &Ceed) -> Outcome {
    each("line", [0, 200, 399], |line| {
        each("(row, column)", [(true, false), (false, true), (true, true)], |(row, column)| {
            let across = (0..400).map(|k| (line, k)).filter(|_| row);
            let down = (0..400).map(|k| (k, line)).filter(|_| column);
            check_graph::<T>(ceed, &[1, 3], &Graph::chain(400).with(across.chain(down)))
        })
    })
}

pub fn a_full_pattern_factors<T: Scalar>(ceed: &Ceed) -> Outcome {
    check_graph::<T>(ceed, &[1, 3], &Graph::new(40, (0..1600).map(|k| (k / 40, k % 40))))
}

pub fn rows_of_40_and_300_blocks_factor<T: Scalar>(ceed: &Ceed) -> Outcome {
    // Like wells: each couples both ways to cells all over the grid.
    let (mut random, mut edges) = (Random::new(4), Vec::new());
    for (well, cells) in [(3, 40), (250, 300), (251, 40), (400, 300), (500, 40)] {
        edges.extend(random.permutation(504)[..cells].iter().flat_map(|&cell| [(well, cell), (cell, well)]));
    }
    check_graph::<T>(ceed, &[1, 2, 3, 4, 7], &Graph::grid_7([9, 8, 7]).with(edges))
}

pub fn unsymmetric_patterns_factor<T: Scalar>(ceed: &Ceed) -> Outcome {
    each("seed", 0..12, |seed| {
        let mut random = Random::new(seed);
        let (len, most) = (random.index(2..400), random.index(1..16));
        check_graph::<T>(ceed, &[1 + seed as usize % 4], &Graph::scattered(len, most, &mut random))
    })
}

pub fn a_7_point_grid_factors_in_any_order<T: Scalar>(ceed: &Ceed) -> Outcome {
    check_orderings::<T>(ceed, &[1, 2, 3, 4], &Graph::grid_7([11, 9, 7]))
}

pub fn a_27_point_grid_factors_in_any_order<T: Scalar>(ceed: &Ceed) -> Outcome {
    check_orderings::<T>(ceed, &[1, 3], &Graph::grid_27([8, 7, 6]))
}

pub fn a_large_7_point_grid_factors_in_any_order<T: Scalar>(ceed: &Ceed) -> Outcome {
    check_orderings::<T>(ceed, &[3], &Graph::grid_7([23, 21, 19]))
}

pub fn a_large_27_point_grid_factors_in_any_order<T: Scalar>(ceed: &Ceed) -> Outcome {
    check_orderings::<T>(ceed, &[2], &Graph::grid_27([19, 17, 15]))
}

pub fn a_large_grid_with_faults_factors_to_the_same_bits_twice<T: Scalar>(ceed: &Ceed) -> Outcome {
    // A few one-way couplings, some far away and some closing triangles.
    let mut random = Random::new(5);
    let faults: Vec<_> =
        (0..200).flat_map(|k| [(40 * k, 40 * k + 21), (40 * k, random.index(0..8000))]).collect();
    let model = Sparse::<T>::dominant(3, &Graph::grid_7([20, 20, 20]).with(faults), &mut random);
    check_model(ceed, &model)?;
    let r = random.values(model.rows());
    let run = || image(ceed, &r, r.len(), |r, z| Ilu0::new(&model.upload(ceed)?)?.apply(r, z));
    same_bits("the second result", &run()?, &run()?)
}

pub fn block_sizes_1_to_12_factor<T: Scalar>(ceed: &Ceed) -> Outcome {
    let sizes: Vec<_> = (1..=12).collect();
    check_graph::<T>(ceed, &sizes, &Graph::grid_7([5, 4, 3]))?;
    check_graph::<T>(ceed, &sizes, &Graph::grid_27([4, 3, 3]))
}

pub fn blocks_wider_than_a_warp_factor<T: Scalar>(ceed: &Ceed) -> Outcome {
    check_graph::<T>(ceed, &[40, 70], &Graph::chain(5).with([(0, 2), (2, 0), (4, 1)]))
}

pub fn unsorted_and_repeated_blocks_factor<T: Scalar>(ceed: &Ceed) -> Outcome {
    let sorted = Sparse::<T>::dominant(3, &Graph::grid_27([4, 4, 3]), &mut Random::new(6));
    let (mut rows, mut values) = (Vec::new(), Vec::new());
    for row in 0..48 {
        let blocks = sorted.row(row).rev().chain(sorted.row(row));
        rows.push(blocks.clone().map(|block| sorted.columns[block]).collect());
        values.extend(blocks.flat_map(|block| &sorted.values[9 * block..][..9]));
    }
    check_model(ceed, &Sparse::<T> { values, ..Sparse::zeros(3, 48, &rows) })
}

pub fn awkward_pivot_blocks_are_inverted<T: Scalar>(ceed: &Ceed) -> Outcome {
    each("block", awkward_blocks(), |block| {
        let ilu = Ilu0::new(&block.repeated::<T>().upload(ceed)?)?;
        check_awkward(ceed, &block, |r, z| ilu.apply(r, z))
    })
}

pub fn a_refresh_takes_the_new_values_and_until_then_the_factors_lag<T: Scalar>(ceed: &Ceed) -> Outcome {
    each("points", [7, 27], |points| {
        let graph = if points == 7 { Graph::grid_7([6, 5, 4]) } else { Graph::grid_27([5, 4, 3]) };
        let mut random = Random::new(7);
        let [old, new, twin] = [(); 3].map(|()| Sparse::<T>::dominant(3, &graph, &mut random));
        let (mut a, mut ilu) = (old.upload(ceed)?, Ilu0::analyse(ceed, &old.pattern()?)?);
        ilu.refresh(&a)?;
        check_factors(ceed, (&ilu, &old), (&a, &old))?;
        a.set_values(&new.values)?;
        ensure!(ilu.fused_with(&a).is_none(), "lagging factors offer the product with the new values");
        check_factors(ceed, (&ilu, &old), (&a, &new)).map_err(|f| f.within("lagging"))?;
        ilu.refresh(&a)?;
        check_factors(ceed, (&ilu, &new), (&a, &new)).map_err(|f| f.within("refreshed"))?;
        a.set_values_from(&ceed.vector_from(&old.values)?)?;
        check_factors(ceed, (&ilu, &new), (&a, &old)).map_err(|f| f.within("lagging backend values"))?;
        // The pattern is equal but not shared, and the matrix is gone before the factors are used.
        ilu.refresh(&twin.upload(ceed)?)?;
        check_factors(ceed, (&ilu, &twin), (&a, &old)).map_err(|f| f.within("from another matrix"))
    })
}

pub fn the_product_may_be_with_any_operator<T: Scalar>(ceed: &Ceed) -> Outcome {
    let mut random = Random::new(8);
    let factored = Sparse::<T>::dominant(3, &Graph::chain(60), &mut random);
    let multiplied = Sparse::<T>::dominant(2, &Graph::grid_7([6, 5, 3]), &mut random);
    let (ilu, a) = (Ilu0::new(&factored.upload(ceed)?)?, multiplied.upload(ceed)?);
    check_factors(ceed, (&ilu, &factored), (&a, &multiplied))?;
    check_factors(ceed, (&ilu, &factored), (&FnOperator::new(180, |x, y| a.apply(x, y)), &multiplied))
}

pub fn sweeps_stay_inside_borrowed_memory<T: Scalar>(ceed: &Ceed) -> Outcome {
    each("block size", 1..=5, |size| {
        let mut random = Random::new(9);
        let model = Sparse::<T>::dominant(size, &Graph::grid_7([5, 5, 3]), &mut random);
        let (a, r) = (model.upload(ceed)?, random.values(model.rows()));
        let (ilu, expected) = (Ilu0::new(&a)?, Factors::new(&model).solve(&widen(&r)));
        close("M⁻¹ r", &borrowed_image(ceed, &r, r.len(), |r, z| ilu.apply(r, z))?, &expected, ROUNDINGS)
    })
}

pub fn a_nan_in_the_input_comes_out_and_spoils_nothing_later<T: Scalar>(ceed: &Ceed) -> Outcome {
    let model = Sparse::<T>::dominant(3, &Graph::chain(100), &mut Random::new(10));
    let a = model.upload(ceed)?;
    let ilu = Ilu0::new(&a)?;
    // A sweep that marks unfinished rows with some NaN must not wait for one in the data.
    let all_ones: T = bytemuck::pod_read_unaligned(&[0xff; 8][..size_of::<T>()]);
    each("NaN", [T::nan(), -T::nan(), all_ones, -all_ones].into_iter().enumerate(), |(_, nan)| {
        let mut r = vec![T::one(); 300];
        r[..3].fill(nan);
        let z = image(ceed, &r, 300, |r, z| ilu.apply(r, z))?;
        equal("the first entry that is a number", z.iter().position(|z| !z.is_nan()), None)
    })?;
    check_factors(ceed, (&ilu, &model), (&a, &model))
}

pub fn a_nan_in_the_matrix_is_refused_or_comes_out<T: Scalar>(ceed: &Ceed) -> Outcome {
    let good = Sparse::<T>::dominant(3, &Graph::chain(100), &mut Random::new(11));
    let a = good.upload(ceed)?;
    let mut ilu = Ilu0::new(&a)?;
    each("entry", [(150, 150), (151, 148), (149, 152)], |entry| {
        let mut bad = good.clone();
        bad.update(|row, column, value| if (row, column) == entry { f64::NAN } else { value });
        match ilu.refresh(&bad.upload(ceed)?) {
            Ok(()) => {
                let z = image(ceed, &[T::one(); 300], 300, |r, z| ilu.apply(r, z))?;
                ensure!(z[150..153].iter().any(|z| z.is_nan()), "the NaN was lost: {:?}", &z[150..153]);
            }
            error => refused!(error, Error::SingularBlock { block: 50, .. }),
        }
        ilu.refresh(&a)?;
        check_factors(ceed, (&ilu, &good), (&a, &good))
    })
}

pub fn uneven_scalar_rows_forget_a_nan_at_the_next_refresh<T: Scalar>(ceed: &Ceed) -> Outcome {
    let mut random = Random::new(15);
    let good = Sparse::<T>::dominant(1, &Graph::scattered(200, 9, &mut random), &mut random);
    let (a, mut bad) = (good.upload(ceed)?, good.clone());
    bad.update(|_, _, _| f64::NAN);
    let mut ilu = Ilu0::new(&a)?;
    if let Err(error) = ilu.refresh(&bad.upload(ceed)?) {
        ensure!(matches!(error, Error::SingularBlock { .. }), "{error}");
    }
    ilu.refresh(&a)?;
    check_factors(ceed, (&ilu, &good), (&a, &good))
}

pub fn the_first_singular_pivot_is_named_and_a_refresh_recovers<T: Scalar>(ceed: &Ceed) -> Outcome {
    let good = Sparse::<T>::dominant(4, &Graph::grid_7([6, 5, 4]), &mut Random::new(12));
    let a = good.upload(ceed)?;
    let mut ilu = Ilu0::new(&a)?;
    each("block", singular_blocks(), |singular| {
        // With nothing to their left, these blocks are the pivots. Row 30 is on an earlier level.
        let mut bad = good.clone();
        bad.update(|row, column, value| match (row / 4, column / 4) {
            (i @ (29 | 30 | 119), j) if j == i => singular[row % 4][column % 4],
            (i @ (29 | 30 | 119), j) if j < i => 0.0,
            _ => value,
        });
        let bad = bad.upload(ceed)?;
        leaks_nothing(ceed, || {
            refused!(Ilu0::new(&bad), Error::SingularBlock { block: 29, rows } if *rows == (116..120), "block 29");
            Ok(())
        })?;
        refused!(ilu.refresh(&bad), Error::SingularBlock { block: 29, .. });
        refused!(ilu.apply(&ceed.vector(480)?, &mut ceed.vector(480)?), Error::NotRefreshed);
        ilu.refresh(&a)?;
        check_factors(ceed, (&ilu, &good), (&a, &good))
    })
}

pub fn pivots_are_judged_after_elimination<T: Scalar>(ceed: &Ceed) -> Outcome {
    let matrix = |values: [f64; 4]| Sparse::<T>::from_fn(1, &Graph::chain(2), |i, j| values[2 * i + j]);
    refused!(Ilu0::new(&matrix([2.0, 4.0, 1.0, 2.0]).upload(ceed)?), Error::SingularBlock { block: 1, .. });
    check_model(ceed, &matrix([2.0, 4.0, 1.0, 0.0]))
}

pub fn a_missing_diagonal_or_a_rectangle_is_refused<T: Scalar>(ceed: &Ceed) -> Outcome {
    let missing = BlockPattern::new(2, &[0, 1, 3, 4], &[0, 0, 2, 2])?;
    refused!(Ilu0::<T>::analyse(ceed, &missing), Error::MissingDiagonal { block: 1, rows } if *rows == (2..4));
    let wide = BlockPattern::rectangular(2, 2, &[0, 1], &[0])?;
    refused!(Ilu0::<T>::analyse(ceed, &wide), Error::NotSquare { rows: 2, columns: 4 });
    Ok(())
}

pub fn operands_of_another_pattern_length_or_context_are_refused<T: Scalar>(ceed: &Ceed) -> Outcome {
    let mut random = Random::new(13);
    let mut matrix = |size, graph: Graph| Sparse::<T>::dominant(size, &graph, &mut random);
    let model = matrix(3, Graph::new(4, [(0, 1)]));
    let (a, other) = (model.upload(ceed)?, other_context(ceed)?);
    let (r, mut z) = (ceed.vector(12)?, ceed.vector(12)?);
    let mut ilu = Ilu0::analyse(ceed, a.pattern())?;
    refused!(ilu.apply(&r, &mut z), Error::NotRefreshed);
    ilu.refresh(&a)?;
    for (size, graph) in [(3, Graph::new(4, [(0, 2)])), (2, Graph::new(4, [(0, 1)])), (3, Graph::chain(5))] {
        refused!(ilu.refresh(&matrix(size, graph).upload(ceed)?), Error::PatternMismatch);
    }
    refused!(ilu.refresh(&model.upload(&other)?), Error::ForeignContext { .. });
    refused!(ilu.apply(&ceed.vector(11)?, &mut z), Error::Length { expected: 12, found: 11, .. });
    refused!(ilu.apply(&r, &mut ceed.vector(13)?), Error::Length { expected: 12, found: 13, .. });
    refused!(ilu.apply(&other.vector(12)?, &mut z), Error::ForeignContext { .. });
    if let Some(fused) = ilu.fused_with(&a) {
        refused!(fused.apply(&r, &mut z, &mut ceed.vector(3)?), Error::Length { found: 3, .. });
        refused!(fused.apply(&r, &mut z, &mut other.vector(12)?), Error::ForeignContext { .. });
    }
    check_factors(ceed, (&ilu, &model), (&a, &model))
}

pub fn threads_share_one_factorisation<T: Scalar>(ceed: &Ceed) -> Outcome {
    let model = Sparse::<T>::dominant(3, &Graph::grid_7([8, 7, 6]), &mut Random::new(14));
    let (ilu, factors) = (Ilu0::new(&model.upload(ceed)?)?, Factors::new(&model));
    concurrently(|thread| {
        let r = Random::new(thread).values(model.rows());
        let expected = factors.solve(&widen(&r));
        each("round", 0..10, |_| {
            close("M⁻¹ r", &image(ceed, &r, r.len(), |r, z| ilu.apply(r, z))?, &expected, ROUNDINGS)
        })
    })
}
