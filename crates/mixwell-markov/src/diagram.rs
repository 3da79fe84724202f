//! State diagrams.

use std::fmt::{self, Display};

use crate::MarkovChain;

impl MarkovChain {
    /// The state diagram in Graphviz's DOT language. Transient states are dashed, absorbing ones
    /// have two rings, and each larger recurrent class of a reducible chain is boxed.
    pub fn diagram(&self) -> impl Display + '_ {
        fmt::from_fn(|f| {
            writeln!(f, "digraph chain {{\n  rankdir=LR;")?;
            for class in self.structure().classes() {
                let style = match (class.is_recurrent(), class.states().len()) {
                    (false, _) => ", style=dashed",
                    (true, 1) => ", peripheries=2",
                    (true, _) => "",
                };
                let is_boxed = style.is_empty() && !self.structure().is_irreducible();
                if is_boxed {
                    writeln!(f, "  subgraph cluster_{} {{", class.states()[0])?;
                }
                for &state in class.states() {
                    writeln!(
                        f,
                        "  {state} [label=\"{}\"{style}];",
                        escaped(&self.states().name(state))
                    )?;
                }
                if is_boxed {
                    writeln!(f, "  }}")?;
                }
            }
            for (from, to, p) in self.transitions() {
                let rounded = format!("{p:.3e}").parse().unwrap_or(p);
                writeln!(f, "  {from} -> {to} [label=\"{rounded:?}\"];")?;
            }
            writeln!(f, "}}")
        })
    }
}

/// Graphviz acts on backslashes and HTML entities even between quotes.
fn escaped(label: &str) -> String {
    let label = label
        .replace('\\', "\\\\")
        .replace('"', "\\\"")
        .replace('&', "&amp;");
    label.replace('\n', "\\n").replace(char::is_control, " ")
}
