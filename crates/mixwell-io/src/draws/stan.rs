//! What the comments of a Stan CSV file say about its rows.

use crate::{Cause, Place, Result, Table, TextTable};

/// The run that wrote a file.
pub(super) struct Run {
    /// The warm-up rows that its settings call for.
    saved_warmup: usize,
    /// The rows that they call for after those.
    pub(super) planned_draws: Option<usize>,
    /// The line of the comment that Stan writes between warm-up and sampling.
    adaptation_ends: Option<usize>,
}

impl Run {
    /// Reads the settings, if Stan wrote the file.
    pub(super) fn of(text: &TextTable) -> Result<Option<Self>> {
        let settings: Vec<_> = text
            .comments()
            .filter_map(|(line, comment)| {
                let (key, value) = comment.split_once('=')?;
                // A spreadsheet pads a comment with separators, and CmdStan marks defaults.
                let value = value
                    .trim_start()
                    .split([' ', '\t', ',', ';', '"'])
                    .next()?;
                Some((key.trim(), value, line))
            })
            .collect();
        let find = |name| settings.iter().find(|setting| setting.0 == name);
        if find("stan_version_major").or(find("save_warmup")).is_none() {
            return Ok(None);
        }
        let refuse = |problem, line| Cause::invalid(problem).at(text.path(), Place::Line(line));
        if let Some(&(_, method, line)) = find("method")
            && !["sample", "sampling", "generate_quantities"].contains(&method)
        {
            return Err(refuse(
                format!("Stan's method {method:?} does not write a Markov chain"),
                line,
            ));
        }
        let count = |setting: Option<&(&str, &str, usize)>| {
            let parsed = setting.map(|&(key, value, line)| {
                value
                    .parse::<usize>()
                    .map_err(|_| refuse(format!("{key} is {value:?}, not a count"), line))
            });
            parsed.transpose()
        };
        let is = |name, values: &[&str]| {
            find(name).is_some_and(|setting| {
                values
                    .iter()
                    .any(|value| setting.1.eq_ignore_ascii_case(value))
            })
        };
        // The fixed-parameter sampler has no warm-up, whatever its settings say.
        let is_saved = is("save_warmup", &["1", "true"]) && !is("algorithm", &["fixed_param"]);
        let warmup = count(find("num_warmup").or(find("warmup")))?.filter(|_| is_saved);
        let thin = count(find("thin"))?.unwrap_or(1).max(1);
        let mut comments = text.comments();
        let marker =
            comments.find(|(_, comment)| comment.trim_start().starts_with("Adaptation terminated"));
        Ok(Some(Self {
            saved_warmup: warmup.unwrap_or(0).div_ceil(thin),
            planned_draws: count(find("num_samples"))?.map(|draws| draws.div_ceil(thin)),
            adaptation_ends: marker.map(|(line, _)| line),
        }))
    }

    /// How many of the first rows are warm-up. It is an error if all are.
    pub(super) fn warmup_rows(&self, table: &Table) -> Result<usize, Cause> {
        let rows = match self.adaptation_ends {
            Some(marker) => table.lines.partition_point(|&line| line < marker),
            None => self.saved_warmup,
        };
        match rows < table.rows {
            true => Ok(rows),
            false => Err(Cause::invalid(format!(
                "all its {} rows are warm-up: the run ended before sampling began",
                table.rows
            ))),
        }
    }
}
