//! What the swaps between two neighbouring rungs reveal.

use serde::{Deserialize, Serialize};

/// The record of one ladder's attempts to swap across one gap.
///
/// `up` is the log ratio of the hotter rung's state at the colder temperature, and `down` the reverse.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Gap {
    tries: f64,
    rejections: f64,
    stone: LogMean,
    up: Moments,
    down: Moments,
}

impl Gap {
    #[inline]
    pub(super) fn add(&mut self, up: f64, down: f64, acceptance: f64) {
        self.tries += 1.0;
        self.rejections += 1.0 - acceptance;
        self.stone.add(up);
        let share = self.tries.recip();
        self.up.add(up, share);
        self.down.add(down, share);
    }

    /// The mean probability that a swap was refused; one half if none was tried.
    pub(super) fn rejection(&self) -> f64 {
        if self.tries == 0.0 {
            0.5
        } else {
            self.rejections / self.tries
        }
    }

    /// `log(Z_colder / Z_hotter)` as `log mean exp(up)` (Xie, Lewis, Fan, Kuo and Chen 2011).
    pub(super) fn stepping_stone(&self) -> f64 {
        self.stone.value()
    }

    /// The same by the trapezium rule with its end correction (Friel, Hurn and Wyse 2014).
    pub(super) fn integral(&self) -> f64 {
        (self.up.mean - self.down.mean) / 2.0
            + (self.up.squares - self.down.squares) / (12.0 * self.tries)
    }
}

/// A running `log mean exp`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct LogMean {
    count: f64,
    largest: f64,
    sum: f64,
}

impl Default for LogMean {
    fn default() -> Self {
        Self {
            count: 0.0,
            largest: f64::MIN,
            sum: 0.0,
        }
    }
}

impl LogMean {
    #[inline]
    pub(super) fn add(&mut self, term: f64) {
        self.count += 1.0;
        let lesser = (-(term - self.largest).abs()).exp();
        match term > self.largest {
            true => (self.largest, self.sum) = (term, self.sum * lesser + 1.0),
            false => self.sum += lesser,
        }
    }

    pub(super) fn value(&self) -> f64 {
        self.largest + (self.sum / self.count.max(1.0)).ln()
    }
}

/// A mean and a sum of squared deviations, by Welford's recurrence.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Moments {
    mean: f64,
    squares: f64,
}

impl Moments {
    /// `share` is one over the count, this value included.
    #[inline]
    fn add(&mut self, value: f64, share: f64) {
        let offset = value - self.mean;
        self.mean += share * offset;
        self.squares += offset * (value - self.mean);
    }
}
