//! The No-U-Turn sampler.

use fearless_simd::{f64x8, prelude::*};
use mixwell_core::simd::{self, Aligned, dispatch};
use mixwell_core::{Error, Result, Stream};
use serde::{Deserialize, Serialize};

use super::Hamiltonian;
use super::integrator::{Change, Flow, Phase};
use super::trajectory::{DEPTH_CEILING, Length, Scratch, Trajectory};
use super::vector::{lanes, lanes_mut, load, zeros};

/// The multinomial No-U-Turn sampler (Hoffman and Gelman 2014; Betancourt 2017).
///
/// A trajectory is doubled, forwards or backwards at random, until the momentum at either end of
/// it, or of one of its binary parts, points against the sum of the momenta between. The next state
/// is drawn from it with weights `exp(-energy)`, favouring the newest half. A trajectory of depth `k`
/// costs `2^k - 1` gradients and `O(k d)` memory.
pub type Nuts = Hamiltonian<NoUTurn>;

impl Nuts {
    /// The sampler with its default settings.
    pub fn new() -> Self {
        Self::default()
    }

    /// The most doublings of a trajectory, from 1 to 30. The default is 10.
    pub fn max_depth(mut self, depth: u32) -> Self {
        self.trajectory.max_depth = depth;
        self
    }
}

/// The trajectory rule of [`Nuts`].
#[derive(Debug, Serialize, Deserialize)]
pub struct NoUTurn {
    max_depth: u32,
    #[serde(skip)]
    tree: Scratch<Option<Tree>>,
}

impl Default for NoUTurn {
    fn default() -> Self {
        Self {
            max_depth: 10,
            tree: Scratch(None),
        }
    }
}

// Written out because the derived `clone_from` would drop the tree's memory.
impl Clone for NoUTurn {
    fn clone(&self) -> Self {
        Self {
            max_depth: self.max_depth,
            tree: Scratch(None),
        }
    }

    fn clone_from(&mut self, source: &Self) {
        self.max_depth = source.max_depth;
    }
}

impl Trajectory for NoUTurn {
    // Above the usual 0.8: a few more gradients buy several times fewer divergences.
    const ACCEPTANCE: f64 = 0.85;
    // Three such steps make half a turn. Longer ones mirror the state, which explores no variance.
    const MAX_STRIDE: f64 = 1.0;

    fn check(&self) -> Result<()> {
        match self.max_depth {
            1..=DEPTH_CEILING => Ok(()),
            depth => Err(Error::invalid(
                "maximum depth",
                format!("{depth} is not from 1 to {DEPTH_CEILING}"),
            )),
        }
    }

    fn follow(
        &mut self,
        flow: &mut Flow,
        phase: &mut Phase,
        depth_limit: u32,
        rng: &mut Stream,
    ) -> Result<Length> {
        let (dim, spans) = (phase.dim(), self.max_depth as usize + 1);
        let tree = &mut self.tree.0;
        tree.take_if(|tree| tree.far_end.dim() != dim || tree.spans.len() < spans);
        let tree = tree.get_or_insert_with(|| Tree::new(dim, spans));
        let max_depth = self.max_depth.min(depth_limit);
        dispatch!(simd::level(), simd => tree.grow(simd, flow, phase, max_depth, rng))
    }
}

/// The momenta of a run of consecutive points, as far as the U-turn rule needs them.
struct Span {
    first: Aligned<f64>,
    last: Aligned<f64>,
    sum: Aligned<f64>,
}

impl Span {
    /// Begins the span with one point. It is whole only after [`pair`](Self::pair).
    #[inline(always)]
    fn start(&mut self, momentum: &[f64]) {
        self.first.copy_from_slice(momentum);
    }

    /// Appends a second point, and tells whether the two turn back.
    #[inline(always)]
    fn pair<S: Simd>(&mut self, simd: S, momentum: &[f64]) -> bool {
        let ours = lanes(&self.first)
            .iter()
            .zip(lanes_mut(&mut self.last))
            .zip(lanes_mut(&mut self.sum));
        let mut dots = [f64x8::splat(simd, 0.0); 2];
        for (((a, last), sum), b) in ours.zip(lanes(momentum)) {
            let (a, b) = (load(simd, a), load(simd, b));
            dots[0] += (a + b) * a;
            dots[1] += (a + b) * b;
            b.store_array(last);
            (a + b).store_array(sum);
        }
        any_backward(dots)
    }

    /// Appends `next`, and tells whether the result turns back.
    ///
    /// Each part is also tested with the nearest point of the other. Without that, a span that
    /// makes almost a full circle would pass.
    #[inline(always)]
    fn append<S: Simd>(&mut self, simd: S, next: &Self) -> bool {
        let ours = lanes(&self.first)
            .iter()
            .zip(lanes_mut(&mut self.last))
            .zip(lanes_mut(&mut self.sum));
        let theirs = lanes(&next.first)
            .iter()
            .zip(lanes(&next.last))
            .zip(lanes(&next.sum));
        let mut dots = [f64x8::splat(simd, 0.0); 6];
        for (((a, b), left_sum), ((c, d), right_sum)) in ours.zip(theirs) {
            // In order along the trajectory, the ends of the two parts are a, b, c and d.
            let (a, old_b) = (load(simd, a), load(simd, b));
            let (c, d) = (load(simd, c), load(simd, d));
            let left = load(simd, left_sum);
            let right = load(simd, right_sum);
            let (a_to_d, a_to_c, b_to_d) = (left + right, left + c, old_b + right);
            dots[0] += a_to_d * a;
            dots[1] += a_to_d * d;
            dots[2] += a_to_c * a;
            dots[3] += a_to_c * c;
            dots[4] += b_to_d * old_b;
            dots[5] += b_to_d * d;
            d.store_array(b);
            a_to_d.store_array(left_sum);
        }
        any_backward(dots)
    }
}

#[inline(always)]
fn any_backward<S: Simd, const N: usize>(dots: [f64x8<S>; N]) -> bool {
    let mut backward = false;
    for dot in dots {
        backward |= dot.reduce_sum() <= 0.0;
    }
    backward
}

/// The total weights `exp(floor - energy error)` of a trajectory and of the half being added to it.
#[derive(Default)]
struct Weights {
    floor: f64,
    old: f64,
    new: f64,
}

impl Weights {
    /// Adds a point to the new half, and gives its weight.
    #[inline(always)]
    fn add(&mut self, change: Change) -> f64 {
        let energy_error = change.energy;
        // Far from equilibrium, the energy can fall by more than `exp` can express.
        if energy_error < self.floor - 300.0 {
            let rescale = (energy_error - self.floor).exp();
            (self.floor, self.old, self.new) =
                (energy_error, self.old * rescale, self.new * rescale);
        }
        let weight = match self.floor == 0.0 {
            true => change.weight,
            false => (self.floor - energy_error).exp(),
        };
        self.new += weight;
        weight
    }
}

struct Tree {
    /// The end of the trajectory that is not being extended.
    far_end: Phase,
    /// The whole trajectory, and then the finished parts of its new half, longest first.
    spans: Vec<Span>,
    weights: Weights,
}

impl Tree {
    fn new(dim: usize, spans: usize) -> Self {
        let span = || Span {
            first: zeros(dim),
            last: zeros(dim),
            sum: zeros(dim),
        };
        Self {
            far_end: Phase::new(dim),
            spans: std::iter::repeat_with(span).take(spans).collect(),
            weights: Weights::default(),
        }
    }

    #[inline(always)]
    fn grow<S: Simd>(
        &mut self,
        simd: S,
        flow: &mut Flow,
        end: &mut Phase,
        max_depth: u32,
        rng: &mut Stream,
    ) -> Result<Length> {
        self.far_end.copy_from(end);
        self.spans[0].start(&end.momentum);
        self.weights = Weights {
            floor: 0.0,
            old: 1.0,
            new: 0.0,
        };
        let mut direction = 1.0;
        for depth in 0..max_depth {
            let reverses = rng.uniform() < 0.5;
            direction = if reverses { -direction } else { direction };
            if reverses && depth > 0 {
                let whole = &mut self.spans[0];
                std::mem::swap(&mut whole.first, &mut whole.last);
                std::mem::swap(end, &mut self.far_end);
            }
            if !self.extend(simd, flow, end, direction, depth, rng)? {
                return Ok(Length {
                    depth,
                    truncated: false,
                });
            }
            if rng.uniform() * self.weights.old < self.weights.new {
                flow.elect();
            }
            self.weights.old += std::mem::take(&mut self.weights.new);
            let turned = match depth {
                0 => self.spans[0].pair(simd, &end.momentum),
                _ => self.merge_into(simd, 0),
            };
            if turned {
                return Ok(Length {
                    depth: depth + 1,
                    truncated: false,
                });
            }
        }
        Ok(Length {
            depth: max_depth,
            truncated: true,
        })
    }

    /// Adds `2^depth` points beyond `end`, nominates one, and leaves them in `spans[1]`. It gives
    /// false if they diverge or turn back among themselves, which rules them all out.
    #[inline(always)]
    fn extend<S: Simd>(
        &mut self,
        simd: S,
        flow: &mut Flow,
        end: &mut Phase,
        direction: f64,
        depth: u32,
        rng: &mut Stream,
    ) -> Result<bool> {
        for index in 0..1u32 << depth {
            let Some(change) = flow.step(simd, end, direction)? else {
                return Ok(false);
            };
            let weight = self.weights.add(change);
            if rng.uniform() * self.weights.new < weight {
                flow.nominate(end, change);
            }
            // The finished parts are the binary digits of `index`: adding a point carries.
            let (parts, carries) = (index.count_ones() as usize, index.trailing_ones() as usize);
            if carries == 0 {
                self.spans[parts + 1].start(&end.momentum);
            } else if self.spans[parts].pair(simd, &end.momentum) {
                return Ok(false);
            }
            for carry in 1..carries {
                if self.merge_into(simd, parts - carry) {
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }

    /// Appends the span after `index` to it, and tells whether the result turns back.
    #[inline(always)]
    fn merge_into<S: Simd>(&mut self, simd: S, index: usize) -> bool {
        let (earlier, later) = self.spans.split_at_mut(index + 1);
        earlier[index].append(simd, &later[0])
    }
}
