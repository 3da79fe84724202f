//! What is kept of one chain.

use mixwell_core::Recorder;
use serde::{Deserialize, Serialize};

use super::{Sampled, Sink, StepInfo};
use crate::memory::reserve;
use crate::{Error, Result};

/// A chain's tally, and evenly spaced draws up to a capacity.
#[derive(Clone, Debug, Serialize, Deserialize)]
// Neighbouring traces are written on different cores, so they must not share a cache line.
#[repr(align(128))]
pub(super) struct Trace<T> {
    pub(super) tally: T,
    /// The kept rows, end to end: those of the steps that are multiples of `stride`.
    pub(super) values: Vec<f64>,
    pub(super) stride: u64,
    /// The steps since warm-up.
    steps: u64,
    next_kept: u64,
    next_draw: u64,
}

impl<T: Default> Trace<T> {
    pub(super) fn new(thin: u64) -> Self {
        Self {
            tally: T::default(),
            values: Vec::new(),
            stride: thin,
            steps: 0,
            next_kept: thin,
            next_draw: thin,
        }
    }
}

/// The sizes that all chains of a run share.
#[derive(Clone, Copy, Debug)]
pub(super) struct Layout {
    pub(super) parameters: usize,
    /// The numbers in a row: the parameters of every walker.
    pub(super) width: usize,
    pub(super) capacity: usize,
    pub(super) thin: u64,
}

/// Shows a chain's steps to its trace and its sink.
#[repr(align(128))]
pub(super) struct Scribe<'a, M, T, W> {
    model: &'a M,
    layout: Layout,
    trace: &'a mut Trace<T>,
    sink: Option<&'a mut W>,
    row: Vec<f64>,
}

impl<'a, M: Sampled, T, W: Sink> Scribe<'a, M, T, W> {
    /// A scribe that has room for what is kept of `draws` draws, so that no step allocates.
    pub(super) fn new(
        model: &'a M,
        layout: Layout,
        draws: u64,
        trace: &'a mut Trace<T>,
        sink: Option<&'a mut W>,
    ) -> Result<Self> {
        let rows = layout.capacity.min(draws.try_into().unwrap_or(usize::MAX));
        reserve(&mut trace.values, rows.saturating_mul(layout.width))?;
        Ok(Self {
            model,
            layout,
            trace,
            sink,
            row: Vec::new(),
        })
    }

    #[inline]
    fn write(&mut self, state: &M::State) -> Result<()> {
        let (trace, layout) = (&mut *self.trace, self.layout);
        self.row.clear();
        self.model.record(state, &mut self.row);
        if self.row.len() != layout.width {
            return Err(changed_length(self.row.len(), layout.width));
        }
        if trace.steps == trace.next_kept {
            if trace.values.len() >= layout.capacity.saturating_mul(layout.width) {
                trace.drop_every_other(layout.width);
            }
            if trace.steps == trace.next_kept {
                trace.values.extend_from_slice(&self.row);
                trace.next_kept += trace.stride;
            }
        }
        let Some(sink) = &mut self.sink else {
            trace.next_draw = trace.next_kept;
            return Ok(());
        };
        trace.next_draw += layout.thin;
        // A sink that stops the run still gets the rest of the draw, which will not come again.
        let mut outcome = Ok(());
        for row in self.row.chunks_exact(layout.parameters) {
            match sink.write(row) {
                Err(Error::Stopped) => outcome = Err(Error::Stopped),
                written => written?,
            }
        }
        outcome
    }
}

#[cold]
fn changed_length(now: usize, before: usize) -> Error {
    let problem = format!("a draw has {now} numbers, and the first had {before}");
    Error::invalid("parameters", problem)
}

impl<T> Trace<T> {
    #[cold]
    fn drop_every_other(&mut self, width: usize) {
        let rows = self.values.len() / width / 2;
        for row in 0..rows {
            let kept = (2 * row + 1) * width;
            self.values.copy_within(kept..kept + width, row * width);
        }
        self.values.truncate(rows * width);
        self.stride *= 2;
        self.next_kept = (rows as u64 + 1) * self.stride;
    }
}

impl<M: Sampled, I: StepInfo, W: Sink> Recorder<M::State, I> for Scribe<'_, M, I::Tally, W> {
    #[inline(always)]
    fn record(&mut self, state: &M::State, info: &I) -> Result<()> {
        info.tally(&mut self.trace.tally);
        self.trace.steps += 1;
        match self.trace.steps == self.trace.next_draw {
            true => self.write(state),
            false => Ok(()),
        }
    }
}
