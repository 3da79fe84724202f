//! Each bound is the documented one, plus an ulp for the error of the standard library.

use std::f64::consts::TAU;

use fearless_simd::{f32x16, f64x8, prelude::*};
use mixwell_core::Seed;
use mixwell_core::simd::{self, dispatch};

use crate::{assert_close, same_at_every_level, same_bits_at_every_level};

const STD_ERROR: f64 = f64::EPSILON;

/// Both ends of a range, and random points between them.
fn points(low: f64, high: f64) -> Vec<f64> {
    let mut rng = Seed::from(1).stream(0);
    (0..20_000)
        .map(|_| low + (high - low) * rng.uniform())
        .chain([low, high])
        .collect()
}

fn mapped(function: fn(&mut [f64]), xs: &[f64]) -> Vec<f64> {
    same_bits_at_every_level(|| {
        let mut values = xs.to_vec();
        function(&mut values);
        values
    })
}

#[test]
fn exp_is_accurate() {
    let xs = [
        points(-708.0, 709.0),
        points(-1.0, 1.0),
        points(-1e-9, 1e-9),
    ]
    .concat();
    for (x, got) in xs.iter().zip(mapped(simd::exp_in_place, &xs)) {
        assert_close(got, x.exp(), (4e-16 + STD_ERROR) * x.exp());
    }
}

#[test]
fn exp_saturates_and_keeps_nan() {
    let inf = f64::INFINITY;
    let xs = [0.0, -708.1, -1e300, -inf, 709.1, 1e300, inf];
    assert_eq!(
        mapped(simd::exp_in_place, &xs),
        [1.0, 0.0, 0.0, 0.0, inf, inf, inf]
    );
    same_at_every_level(|| {
        let mut value = [f64::NAN];
        simd::exp_in_place(&mut value);
        assert!(value[0].is_nan());
    });
}

#[test]
fn ln_is_accurate() {
    let wide = points(-708.0, 709.0).into_iter().map(f64::exp).collect();
    let ends = vec![f64::MIN_POSITIVE, 1.0, f64::MAX];
    let xs = [wide, points(0.5, 2.0), points(1.0 - 1e-9, 1.0 + 1e-9), ends].concat();
    for (x, got) in xs.iter().zip(mapped(simd::ln_in_place, &xs)) {
        assert_close(got, x.ln(), (5e-16 + STD_ERROR) * x.ln().abs());
    }
}

#[test]
fn single_precision_exp_is_accurate() {
    for xs in [points(-87.0, 88.0), points(-1.0, 1.0)] {
        let xs: Vec<_> = xs.into_iter().map(|x| x as f32).collect();
        let exp = |&x: &f32| dispatch!(simd::level(), simd => simd::exp_f32(simd, f32x16::splat(simd, x)).to_array()[0]);
        let values: Vec<_> = same_at_every_level(|| xs.iter().map(exp).collect());
        for (x, got) in xs.into_iter().map(f64::from).zip(values) {
            assert_close(got.into(), x.exp(), 2e-7 * (1.0 + x.abs()) * x.exp());
        }
    }
}

#[test]
fn cosine_and_sine_are_accurate() {
    let turns = points(-0.125, 0.125);
    let cos_sin = |&turn: &f64| {
        dispatch!(simd::level(), simd => {
            let (cos, sin) = simd::cos_sin_turns(simd, f64x8::splat(simd, turn));
            [cos.to_array()[0], sin.to_array()[0]]
        })
    };
    let values = same_bits_at_every_level(|| turns.iter().flat_map(cos_sin).collect());
    for (turn, got) in turns.iter().zip(values.chunks(2)) {
        assert_close(got[0], (TAU * turn).cos(), 1e-15 + STD_ERROR);
        assert_close(got[1], (TAU * turn).sin(), 1e-15 + STD_ERROR);
    }
}

#[test]
fn a_sum_counts_each_term_once_at_any_length() {
    let xs = points(-3.0, 3.0);
    let lengths = || (0..40).chain([1001]);
    let sums =
        same_bits_at_every_level(|| lengths().map(|n| simd::sum_exp(&xs[..n], 2.0)).collect());
    for (length, got) in lengths().zip(sums) {
        let expected: f64 = xs[..length].iter().map(|x| (x - 2.0).exp()).sum();
        assert_close(got, expected, 1e-14 * expected);
    }
}

#[test]
fn a_chosen_level_reaches_every_thread_of_the_pool() {
    for (name, level) in simd::levels() {
        let seen = simd::with_level(level, 3, || rayon::broadcast(|_| simd::level())).unwrap();
        assert_eq!(format!("{seen:?}"), format!("{:?}", [level; 3]), "{name}");
    }
}

#[test]
fn aligned_vectors_start_a_cache_line() {
    for length in [1, 17, 1000] {
        assert_eq!(simd::aligned(0u8, length).as_ptr().addr() % 64, 0);
    }
}
