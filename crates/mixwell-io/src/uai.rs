//! Factor graphs and evidence in the text format of the UAI inference competitions.

use std::collections::HashSet;
use std::f64::consts::LN_10;
use std::path::Path;

use mixwell_ebm::factor::{Factor, FactorGraph};

use crate::{Cause, Error, Input, Place, Result};

/// Reads a `MARKOV` or `BAYES` network, and conditions it on the `evidence` file if there is one.
///
/// Both kinds are the product of their tables, in which the last variable of the scope changes
/// fastest. The limits on size are those of [`FactorGraph`].
pub fn read_uai(path: impl AsRef<Path>, evidence: Option<&Path>) -> Result<FactorGraph> {
    parse_uai(&Input::open(&path)?.into_text()?, path, evidence)
}

/// Whether `text` starts as a UAI network does.
pub fn is_uai(text: &str) -> bool {
    let kind = Words::new(text, Path::new("")).next();
    kind.is_some_and(is_kind)
}

/// As [`read_uai`], for the `text` already read from `path`.
pub fn parse_uai(
    text: &str,
    path: impl AsRef<Path>,
    evidence: Option<&Path>,
) -> Result<FactorGraph> {
    let graph = network(Words::new(text, path.as_ref()))?;
    let Some(path) = evidence else {
        return Ok(graph);
    };
    let observed = graph.with_evidence(&read_evidence(path)?);
    observed.map_err(|error| Cause::invalid(error).in_file(path))
}

/// Reads `(variable, value)` pairs, counted from 0, that follow their number. In the layout of 2010
/// the number of cases comes first, and must be 1.
pub fn read_evidence(path: impl AsRef<Path>) -> Result<Vec<(usize, usize)>> {
    let text = Input::open(&path)?.into_text()?;
    let mut words = Words::new(&text, path.as_ref());
    let mut count = words.integer("the number of observed variables")?;
    let mut numbers = words.clone().count();
    if count == 1 && numbers % 2 == 1 {
        count = words.integer("the number of observed variables")?;
        numbers -= 1;
    }
    if count.checked_mul(2) != Some(numbers) {
        return Err(words.error(Cause::invalid(format!(
            "it announces {count} pairs of a variable and its value, but {numbers} numbers follow; \
             a file of several cases must be split"
        ))));
    }
    let pair = |_| Ok((words.integer("a variable")?, words.integer("a value")?));
    (0..count).map(pair).collect()
}

fn is_kind(word: &str) -> bool {
    word.eq_ignore_ascii_case("MARKOV") || word.eq_ignore_ascii_case("BAYES")
}

fn network(mut words: Words<'_>) -> Result<FactorGraph> {
    words.parse("MARKOV or BAYES", |word| is_kind(word).then_some(()))?;
    let variables = words.items("the number of variables", FactorGraph::MAX_VARIABLES)?;
    let size = |_| words.integer("a variable's number of values");
    let cardinalities: Vec<usize> = (0..variables).map(size).collect::<Result<_>>()?;
    FactorGraph::check_cardinalities(&cardinalities)
        .map_err(|error| words.error(Cause::invalid(error)))?;
    let factors = words.items("the number of factors", FactorGraph::MAX_FACTORS)?;
    let scopes = (0..factors).map(|_| scope(&mut words, &cardinalities));
    let scopes: Vec<_> = scopes.collect::<Result<_>>()?;
    let table = |(index, (scope, needed)): (usize, (Vec<usize>, usize))| {
        let given = words.items("a table's number of entries", FactorGraph::MAX_ENTRIES)?;
        if given != needed {
            return Err(words.error(Cause::invalid(format!(
                "table {index} announces {given} entries, and its scope needs {needed}"
            ))));
        }
        let entry = |_| words.parse("a finite number that is not negative", log_of);
        let logs: Vec<f64> = (0..given).map(entry).collect::<Result<_>>()?;
        Ok(Factor::from_logs(scope, logs))
    };
    let factors: Vec<_> = scopes
        .into_iter()
        .enumerate()
        .map(table)
        .collect::<Result<_>>()?;
    if let Some(word) = words.next() {
        return Err(words.unexpected("the end of the file after the last table", word));
    }
    FactorGraph::new(cardinalities, factors)
        .map_err(|error| Cause::invalid(error).in_file(words.path))
}

/// A factor's variables, and the number of entries that they call for.
fn scope(words: &mut Words<'_>, cardinalities: &[usize]) -> Result<(Vec<usize>, usize)> {
    let length = words.items("a factor's number of variables", cardinalities.len())?;
    let (mut scope, mut entries) = (Vec::new(), 1usize);
    for _ in 0..length {
        let variable = words.integer("a variable")?;
        let Some(&size) = cardinalities.get(variable) else {
            return Err(words.error(Cause::invalid(format!(
                "there is no variable {variable}; they are numbered 0 to {}",
                cardinalities.len() - 1
            ))));
        };
        scope.push(variable);
        entries = entries.saturating_mul(size);
    }
    let mut seen = HashSet::new();
    if let Some(variable) = scope.iter().find(|&variable| !seen.insert(variable)) {
        let problem = format!("this scope has variable {variable} twice");
        return Err(words.error(Cause::invalid(problem)));
    }
    match FactorGraph::MAX_ENTRIES {
        most if entries <= most => Ok((scope, entries)),
        most => Err(words.error(Cause::TooLarge(format!(
            "this scope needs a table of over {most} entries, the limit"
        )))),
    }
}

/// The log of a table's entry, even of one such as `1e-400` that a double would round to zero.
fn log_of(word: &str) -> Option<f64> {
    if let Ok(value) = fast_float2::parse::<f64, _>(word)
        && value.is_normal()
    {
        return (value > 0.0).then(|| value.ln());
    }
    // Fortran writes its exponents with a D, and some locales their decimal mark as a comma.
    let (digits, exponent) = word.split_once(['e', 'E', 'd', 'D']).unwrap_or((word, "0"));
    let digits: f64 = fast_float2::parse(digits.replacen(',', ".", 1)).ok()?;
    let exponent = f64::from(exponent.parse::<i32>().ok()?);
    (digits >= 0.0 && digits.is_finite()).then(|| digits.ln() + exponent * LN_10)
}

/// The words of a file, less its comments, which run from `#` to the end of the line.
#[derive(Clone)]
struct Words<'a> {
    path: &'a Path,
    text: &'a str,
    rest: &'a str,
}

impl<'a> Iterator for Words<'a> {
    type Item = &'a str;

    fn next(&mut self) -> Option<&'a str> {
        let mut rest = self.rest.trim_start();
        while rest.starts_with('#') {
            rest = rest.split_once('\n')?.1.trim_start();
        }
        let end = rest.find(|each: char| each.is_whitespace() || each == '#');
        let (word, rest) = rest.split_at(end.unwrap_or(rest.len()));
        self.rest = rest;
        Some(word).filter(|word| !word.is_empty())
    }
}

impl<'a> Words<'a> {
    fn new(text: &'a str, path: &'a Path) -> Self {
        Self {
            path,
            text,
            rest: text,
        }
    }

    /// The error of `cause` at the line of the last word read.
    fn error(&self, cause: Cause) -> Error {
        let read = self.text[..self.text.len() - self.rest.len()].trim_end();
        cause.at(self.path, Place::Line(read.lines().count().max(1)))
    }

    fn unexpected(&self, expected: &str, word: &str) -> Error {
        let word: String = word.chars().take(40).collect();
        self.error(Cause::invalid(format!(
            "expected {expected}, and found {word:?}"
        )))
    }

    fn parse<T>(&mut self, expected: &str, parse: impl Fn(&str) -> Option<T>) -> Result<T> {
        let word = self.next().ok_or_else(|| self.error(Cause::CutOff))?;
        parse(word).ok_or_else(|| self.unexpected(expected, word))
    }

    fn integer(&mut self, expected: &str) -> Result<usize> {
        self.parse(expected, |word| word.parse().ok())
    }

    /// The number of items that follow. Nothing is allocated on its word alone.
    fn items(&mut self, name: &str, most: usize) -> Result<usize> {
        match self.integer(name)? {
            count if count > most => Err(self.error(Cause::TooLarge(format!(
                "{name} is {count}; the limit is {most}"
            )))),
            count if count > self.rest.len() / 2 => Err(self.error(Cause::CutOff)),
            count => Ok(count),
        }
    }
}
