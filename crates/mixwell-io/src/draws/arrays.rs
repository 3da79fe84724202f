//! Draws in arrays: one for all parameters, or one for each named variable.

use std::str::FromStr;

use super::{DrawSet, DrawsNote, DrawsOptions, repeated};
use crate::array::stored::unravel;
use crate::{Archive, Array, Cause, Result};

/// What an axis of an array of draws indexes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Axis {
    /// The chain.
    Chain,
    /// The draw within a chain.
    Draw,
    /// The parameter. There may be several such axes.
    Parameter,
}

impl FromStr for Axis {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        match name {
            "chain" => Ok(Self::Chain),
            "draw" => Ok(Self::Draw),
            "parameter" => Ok(Self::Parameter),
            _ => Err("expected chain, draw or parameter"),
        }
    }
}

/// One array, ordered by chain, draw and parameter.
struct Block {
    /// The numbers of chains and of draws.
    extent: [usize; 2],
    parameter_shape: Vec<usize>,
    values: Vec<f64>,
}

pub(super) fn read(mut archive: Archive, options: &DrawsOptions) -> Result<DrawSet> {
    let keys: Vec<String> = match (&options.key, archive.entries()) {
        (Some(key), _) => vec![key.clone()],
        (None, []) => vec![archive.only()?.name.clone()],
        (None, entries) => entries.iter().map(|entry| entry.name.clone()).collect(),
    };
    let path = archive.path().to_owned();
    let (mut blocks, mut names, mut notes) = (Vec::<Block>::new(), Vec::new(), Vec::new());
    for key in &keys {
        let array = archive.read(key)?;
        let shape = array.shape.clone();
        let axes = options
            .axes
            .as_deref()
            .unwrap_or_else(|| usual_axes(&shape));
        let block = Block::new(array, axes);
        if keys.len() > 1
            && !block.as_ref().is_ok_and(|block| {
                blocks
                    .iter()
                    .take(1)
                    .all(|first| first.extent == block.extent)
            })
        {
            let contents = archive.contents();
            return Err(Cause::SeveralArrays { contents }.in_file(path));
        }
        let block = block.map_err(|cause| archive.error_at(key, Vec::new(), cause))?;
        let [chains, draws] = block.extent;
        if options.axes.is_none() && notes.is_empty() && (shape.len() == 2 || chains > draws) {
            notes.push(DrawsNote::AssumedAxes {
                path: path.clone(),
                shape,
                chains,
                draws,
            });
        }
        names.extend(block.names(key, keys.len() == 1));
        blocks.push(block);
    }
    if let Some(name) = repeated(&names) {
        return Err(Cause::invalid(format!("two parameters are named {name:?}")).in_file(path));
    }
    let [chains, draws] = blocks[0].extent;
    let values = match &mut blocks[..] {
        [only] => std::mem::take(&mut only.values),
        blocks => side_by_side(blocks, chains * draws),
    };
    let rows = (0..chains).map(|k| (k.to_string(), k * draws..(k + 1) * draws));
    Ok(DrawSet {
        notes,
        ..DrawSet::of_file(&path, names, values, rows)
    })
}

/// A matrix's longer axis is taken for the draws.
fn usual_axes(shape: &[usize]) -> &'static [Axis] {
    match shape {
        [] | [_] => &[Axis::Draw],
        [rows, columns] if rows >= columns => &[Axis::Draw],
        _ => &[Axis::Chain, Axis::Draw],
    }
}

fn side_by_side(blocks: &[Block], rows: usize) -> Vec<f64> {
    let mut values = Vec::with_capacity(blocks.iter().map(|block| block.values.len()).sum());
    for row in 0..rows {
        for block in blocks {
            let width = block.values.len() / rows;
            values.extend_from_slice(&block.values[row * width..][..width]);
        }
    }
    values
}

impl Block {
    fn new(Array { shape, mut values }: Array, axes: &[Axis]) -> Result<Self, Cause> {
        let count = |wanted| axes.iter().filter(|&&axis| axis == wanted).count();
        if values.is_empty() || shape.is_empty() {
            return Err(Cause::invalid(format!(
                "an array of shape {shape:?} holds no chain"
            )));
        } else if axes.len() > shape.len() || count(Axis::Draw) != 1 || count(Axis::Chain) > 1 {
            return Err(Cause::invalid(format!(
                "the axes {axes:?} do not fit shape {shape:?}: one must be the draw, and at most one the chain"
            )));
        }
        let role = |axis: &usize| axes.get(*axis).copied().unwrap_or(Axis::Parameter);
        let mut order: Vec<usize> = (0..shape.len()).collect();
        order.sort_by_key(role);
        if !order.is_sorted() {
            values = transposed(&values, &shape, &order);
        }
        let lengths = |wanted| {
            order
                .iter()
                .filter(move |axis| role(axis) == wanted)
                .map(|&axis| shape[axis])
        };
        Ok(Self {
            extent: [Axis::Chain, Axis::Draw].map(|axis| lengths(axis).product()),
            parameter_shape: lengths(Axis::Parameter).collect(),
            values,
        })
    }

    /// `0`, `1` for a file's only array; `mu`, `theta[0]`, `sigma[0,1]` where names are needed.
    fn names(&self, key: &str, is_alone: bool) -> impl Iterator<Item = String> {
        let shape = &self.parameter_shape;
        (0..shape.iter().product()).map(move |k| match shape.len() {
            0 if !(key.is_empty() || is_alone && key == "arr_0") => key.into(),
            0 | 1 if is_alone => k.to_string(),
            _ => format!(
                "{key}{}",
                format!("{:?}", unravel(shape, k)).replace(' ', "")
            ),
        })
    }
}

/// The row-major values of the array whose axis `k` is axis `order[k]` of the given one.
fn transposed(values: &[f64], shape: &[usize], order: &[usize]) -> Vec<f64> {
    let stride = |axis: usize| shape[axis + 1..].iter().product::<usize>();
    let axes: Vec<_> = order
        .iter()
        .rev()
        .map(|&axis| (shape[axis], stride(axis)))
        .collect();
    let source = |place: usize| {
        let step = |(rest, at), &(length, stride): &(usize, usize)| {
            (rest / length, at + rest % length * stride)
        };
        axes.iter().fold((place, 0), step).1
    };
    (0..values.len())
        .map(|place| values[source(place)])
        .collect()
}
