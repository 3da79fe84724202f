use std::collections::HashSet;
use std::iter::repeat_with;

use mixwell_core::rand::Rng;
use mixwell_core::{Seed, Stream, Streams};
use statrs::distribution::{ContinuousCDF, Normal};

use crate::{assert_close, same_bits_at_every_level};

type Draw = fn(&mut Stream, &mut [f64]);
type Cdf = fn(f64) -> f64;

fn normal_cdf(x: f64) -> f64 {
    Normal::standard().cdf(x)
}

fn exponential_cdf(x: f64) -> f64 {
    -(-x).exp_m1()
}

/// Every way to draw, with the distribution that it promises.
const METHODS: [(&str, Draw, Cdf); 6] = [
    ("uniform", |rng, out| out.fill_with(|| rng.uniform()), |x| x),
    ("fill_uniform", Stream::fill_uniform, |x| x),
    (
        "normal",
        |rng, out| out.fill_with(|| rng.normal()),
        normal_cdf,
    ),
    ("fill_normal", Stream::fill_normal, normal_cdf),
    (
        "exponential",
        |rng, out| out.fill_with(|| rng.exponential()),
        exponential_cdf,
    ),
    (
        "fill_exponential",
        Stream::fill_exponential,
        exponential_cdf,
    ),
];

fn draws(rng: &mut Stream, draw: Draw, count: usize) -> Vec<f64> {
    let mut out = vec![f64::NAN; count];
    draw(rng, &mut out);
    out
}

/// Every method in turn, at lengths on both sides of the vector widths.
fn mixed_draws(rng: &mut Stream) -> Vec<f64> {
    let mut all = Vec::new();
    for count in [0, 1, 7, 8, 9, 15, 16, 17, 33, 100] {
        for (_, draw, _) in METHODS {
            all.extend(draws(rng, draw, count));
        }
    }
    all
}

/// Kolmogorov's test, at the level 1e-4.
fn looks_uniform(mut values: Vec<f64>) -> bool {
    values.sort_by(f64::total_cmp);
    let count = values.len() as f64;
    (values.iter().enumerate())
        .all(|(rank, value)| (value - (rank as f64 + 0.5) / count).abs() < 2.23 / count.sqrt())
}

/// Pearson's test of pairs of uniforms on an 8 x 8 grid, at the level 1e-6.
fn looks_independent(xs: &[f64], ys: &[f64]) -> bool {
    let mut cells = [0.0; 64];
    for (x, y) in xs.iter().zip(ys) {
        cells[(8.0 * x) as usize * 8 + (8.0 * y) as usize] += 1.0;
    }
    let mean = cells.iter().sum::<f64>() / 64.0;
    cells
        .iter()
        .map(|count| (count - mean).powi(2) / mean)
        .sum::<f64>()
        < 132.0
}

/// A change here changes every seeded result of every user.
#[test]
fn values_are_stable() {
    let seed = Seed::from(42);
    let mut lines = Vec::new();
    for (name, draw, _) in METHODS {
        let values = draws(&mut seed.stream(0), draw, 40);
        lines.push(format!("{name}: {:?}", [values[0], values[9], values[39]]));
    }
    for (name, mut rng) in [
        ("stream(0)", seed.stream(0)),
        ("stream(1)", seed.stream(1)),
        ("nth(1)", seed.nth(1).stream(0)),
        ("child(\"chain\")", seed.child("chain").stream(0)),
        (
            "child(\"a longer purpose\")",
            seed.child("a longer purpose").stream(0),
        ),
        ("from_rng", Seed::from_rng(&mut seed.stream(0)).stream(0)),
    ] {
        lines.push(format!("{name}: {:#018x}", rng.next_u64()));
    }
    insta::assert_snapshot!(lines.join("\n"));
}

#[test]
fn every_simd_level_gives_the_same_bits() {
    let values = same_bits_at_every_level(|| {
        let mut rng = Seed::from(1).stream(0);
        repeat_with(|| mixed_draws(&mut rng))
            .take(50)
            .flatten()
            .collect()
    });
    assert!(values.iter().all(|value| value.is_finite()));
}

#[test]
fn draws_are_independent_and_follow_their_distribution() {
    for (name, draw, cdf) in METHODS {
        let values = draws(&mut Seed::from(2).stream(0), draw, 100_003);
        let ranks: Vec<_> = values.iter().map(|&x| cdf(x)).collect();
        assert!(ranks.iter().all(|&u| 0.0 < u && u < 1.0), "{name}");
        // Lag 8 pairs the two normals that share a radius, and 16 the draws of one generator.
        for lag in [1, 2, 8, 16, 32] {
            assert!(
                looks_independent(&ranks, &ranks[lag..]),
                "{name} at lag {lag}"
            );
        }
        assert!(looks_uniform(ranks), "{name}");
        assert!(
            !looks_uniform(values.iter().map(|x| cdf(1.06 * x)).collect()),
            "{name}"
        );
    }
}

#[test]
fn tails_have_their_mass() {
    for (name, draw, cdf) in METHODS {
        let values = draws(&mut Seed::from(3).stream(0), draw, 1_000_000);
        let ranks: Vec<_> = values.into_iter().map(cdf).collect();
        for tail in [0.0..2e-4, 1.0 - 2e-4..1.0] {
            let count = ranks.iter().filter(|u| tail.contains(*u)).count() as f64;
            assert!(
                (count - 200.0).abs() < 4.5 * 200f64.sqrt(),
                "{name}: {count} in {tail:?}"
            );
        }
    }
}

fn neighbouring_streams() -> Vec<Stream> {
    let mut streams = Vec::new();
    for seed in [0, 1, 2, 1 << 32].map(Seed::from) {
        let purposes = ["", "\0", "a", "b", "\0a", "ab", "12345678", "123456789"];
        let children = purposes.map(|purpose| seed.child(purpose));
        let nested = [
            seed.child("a").child("b"),
            seed.child("b").child("a"),
            seed.nth(0).nth(0),
        ];
        for seed in [&[seed, seed.nth(0), seed.nth(1)][..], &children, &nested].concat() {
            streams.extend([0, 1, 2].map(|index| seed.stream(index)));
        }
    }
    streams
}

#[test]
fn neighbouring_seeds_purposes_and_indices_share_no_values() {
    let mut seen = HashSet::new();
    for mut rng in neighbouring_streams() {
        for (name, draw, _) in &METHODS[..2] {
            for value in draws(&mut rng, *draw, 256) {
                assert!(seen.insert(value.to_bits()), "{name} repeats {value}");
            }
        }
    }
}

#[test]
fn first_draws_of_consecutive_keys_are_independent() {
    let families: [fn(u64) -> Stream; 4] = [
        |k| Seed::from(k).stream(0),
        |k| Seed::from(0).stream(k),
        |k| Seed::from(0).nth(k).stream(0),
        |k| Seed::from(0).child(&k.to_string()).stream(0),
    ];
    for (family, stream) in families.into_iter().enumerate() {
        let [scalar, vector] = [METHODS[0].1, METHODS[1].1].map(|draw| {
            (0..10_000)
                .map(|k| draws(&mut stream(k), draw, 1)[0])
                .collect::<Vec<_>>()
        });
        assert!(looks_independent(&scalar, &scalar[1..]), "{family}");
        assert!(looks_independent(&vector, &vector[1..]), "{family}");
        assert!(looks_independent(&scalar, &vector), "{family}");
        assert!(!looks_independent(&scalar, &scalar));
    }
}

#[test]
fn a_saved_stream_goes_on_with_the_same_bits() {
    let mut rng = Seed::from(4).stream(9);
    // These leave the reserves of variates partly used.
    mixed_draws(&mut rng);
    let mut copy: Stream = serde_json::from_str(&serde_json::to_string(&rng).unwrap()).unwrap();
    assert_eq!(mixed_draws(&mut copy), mixed_draws(&mut rng));
}

#[test]
fn a_lane_has_the_stream_of_its_index() {
    let seed = Seed::from(5);
    let mut block = seed.streams(3..6).unwrap();
    assert_eq!(block.lanes_mut(), [3, 4, 5].map(|index| seed.stream(index)));
    assert_close(block.uniform(), seed.stream(3).uniform(), 0.0);
}

#[test]
fn a_block_is_never_empty() {
    assert!(Seed::from(5).streams(3..3).is_err());
    assert!(serde_json::from_str::<Streams>("[]").is_err());
}
