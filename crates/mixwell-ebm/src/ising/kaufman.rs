//! The partition function of the square lattice on a torus.

use std::f64::consts::{LN_2, PI};

/// Log Z of `rows` by `columns` spins, where `strength` is `K = beta J >= 0` (Kaufman 1949).
///
/// With `m` rows and `n` columns, `Z = (2 sinh 2K)^(mn/2) (C_1 + S_1 + C_0 + S_0) / 2`. `C_p` and `S_p`
/// are the products of `2 cosh(m g_l / 2)` and of `2 sinh(m g_l / 2)` over the `l < 2n` of parity `p`,
/// where `cosh g_l = cosh 2K coth 2K - cos(pi l / n)`. Only `g_0 = 2K + ln tanh K` can be negative.
pub(super) fn log_z(rows: usize, columns: usize, strength: f64) -> f64 {
    let sites = (rows * columns) as f64;
    // Beyond these the limits are exact in double precision, while the formula would overflow.
    if strength < 1e-9 {
        return sites * LN_2;
    } else if strength > 20.0 {
        return 2.0 * sites * strength + LN_2;
    }
    let sinh = (2.0 * strength).sinh();
    let angle = |l: usize| match l {
        0 => 2.0 * strength + strength.tanh().ln(),
        // As sinh^2(g/2), which does not cancel near the critical point.
        _ => {
            let wave = (0.5 * PI * l as f64 / columns as f64).sin();
            2.0 * (0.5 * (sinh - 1.0).powi(2) / sinh + wave * wave)
                .sqrt()
                .asinh()
        }
    };
    // The log of C_p, and S_p / C_p.
    let [(even, even_ratio), (odd, odd_ratio)] = [0, 1].map(|parity| {
        let halves = (0..columns).map(|r| 0.5 * rows as f64 * angle(2 * r + parity));
        halves.fold((0.0, 1.0), |(log, ratio), x| {
            (
                log + x.abs() + (-2.0 * x.abs()).exp().ln_1p(),
                ratio * x.tanh(),
            )
        })
    });
    let sum = 1.0 + odd_ratio + (even - odd).exp() * (1.0 + even_ratio);
    0.5 * sites * (2.0 * sinh).ln() + odd + sum.ln() - LN_2
}
