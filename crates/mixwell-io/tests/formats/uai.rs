//! UAI networks and evidence.

use std::assert_matches;

use mixwell_io::{Cause, FactorGraph, is_uai, parse_uai, read_evidence, read_uai};
use proptest::prelude::*;

use crate::{file, gzip, message, seeded};

const NETWORK: &str = "MARKOV\n2\n2 3\n2\n1 0\n2 1 0\n\n2\n0.25 0.75\n\n6\n1 2\n3 4\n0 6.5\n";
/// The weight of each assignment, with the second variable changing fastest.
const WEIGHTS: [f64; 6] = [0.25, 0.75, 0.0, 1.5, 3.0, 4.875];

fn weights(graph: &FactorGraph) -> Vec<f64> {
    let weight = |index: usize| graph.log_weight(&[index / 3, index % 3]).unwrap().exp();
    (0..6)
        .map(|index| (weight(index) * 1e9).round() / 1e9)
        .collect()
}

fn parse(text: &str) -> mixwell_io::Result<FactorGraph> {
    parse_uai(text, "input", None)
}

#[test]
fn files_as_people_save_them_give_the_same_network() {
    let utf16 = format!("\u{feff}{NETWORK}");
    let texts = [
        NETWORK.to_owned(),
        NETWORK.replace("MARKOV", "bayes"),
        NETWORK.replace('\n', "\r\n"),
        NETWORK.replace('\n', "\r"),
        NETWORK.replace('\n', " ").trim().to_owned(),
        NETWORK.replace(' ', "\t").replace('.', ","),
        NETWORK.replace("0.25", "2.5D-01").replace("6.5", "+.65e1"),
        format!("\u{feff}# Café\n\n{NETWORK}# end").replace("2 3", "2 3# sizes"),
    ];
    let encoded = [
        utf16.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        [b"# caf\xe9\n", NETWORK.as_bytes()].concat(),
        gzip(NETWORK.as_bytes()),
    ];
    for bytes in texts.map(String::into_bytes).into_iter().chain(encoded) {
        let (_folder, path) = file(bytes);
        assert_eq!(weights(&read_uai(path, None).unwrap()), WEIGHTS);
    }
    assert!(is_uai("# note\n Bayes 1") && !is_uai("800 19176") && !is_uai(""));
}

#[test]
fn entries_beyond_a_double_keep_their_logarithms() {
    let graph = parse("MARKOV 1 3 1 1 0 3 2e-400 1e400 -0").unwrap();
    let log10 = |value| graph.log_weight(&[value]).unwrap() / std::f64::consts::LN_10;
    assert!((log10(0) + 400.0 - 2f64.log10()).abs() < 1e-10 && (log10(1) - 400.0).abs() < 1e-10);
    assert_eq!(log10(2), f64::NEG_INFINITY);
}

#[test]
fn evidence_is_read_in_both_layouts() {
    let (_folder, network) = file(NETWORK);
    for text in ["1 1 1", "1\n1 1 1\n", "2\n1 1\n1 1\n"] {
        let (_folder, evidence) = file(text);
        let graph = read_uai(&network, Some(&evidence)).unwrap();
        assert_eq!(weights(&graph), [0.0, 0.75, 0.0, 0.0, 3.0, 0.0]);
    }
    for text in ["0\n", "1\n0\n"] {
        assert_eq!(read_evidence(file(text).1).unwrap(), []);
    }
    for (text, expected) in [
        (
            "2 0 1",
            "announces 2 pairs of a variable and its value, but 2",
        ),
        ("2\n1 0 1\n1 0 0", "several cases must be split"),
        ("18446744073709551615 0 1", "announces"),
        ("1 0 yes", "expected a value, and found \"yes\""),
        ("1 2 0", "there is no variable 2"),
        ("1 0 2", "takes the values 0 to 1"),
        ("1 1 2", "impossible"),
    ] {
        let (_folder, evidence) = file(text);
        let zero = NETWORK.replace("6.5", "0");
        let error = parse_uai(&zero, &network, Some(&evidence)).unwrap_err();
        assert_eq!(error.path, evidence);
        assert!(error.to_string().contains(expected), "{error}");
    }
}

#[test]
fn a_fault_is_named_with_its_line() {
    for (good, bad, expected) in [
        (
            "MARKOV",
            "CSP",
            "line 1: expected MARKOV or BAYES, and found \"CSP\"",
        ),
        (
            "2 3",
            "2 0",
            "line 3: invalid variables: number 1 has 0 values",
        ),
        ("2 1 0", "2 1 2", "line 6: there is no variable 2"),
        ("2 1 0", "2 1 1", "line 6: this scope has variable 1 twice"),
        (
            "\n6\n",
            "\n5\n",
            "line 11: table 1 announces 5 entries, and its scope needs 6",
        ),
        (
            "3 4",
            "3 -4",
            "line 13: expected a finite number that is not negative",
        ),
        ("3 4", "3 nan", "line 13: expected a finite number"),
        ("3 4", "3 inf", "line 13: expected a finite number"),
        (" 6.5", "", "line 11: the file is cut off"),
        ("6.5", "6.5\n7", "line 15: expected the end of the file"),
        ("0.25 0.75", "0 0", "Z is zero"),
    ] {
        let message = message(parse(&NETWORK.replace(good, bad)));
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn a_lying_header_is_refused_before_anything_is_allocated() {
    let wide = format!("MARKOV 3 {}1 3 0 1 2 1", "65536 ".repeat(3));
    for text in [
        "MARKOV 1000000000000 2",
        "MARKOV 1 2 99999999999 1 0",
        &wide,
    ] {
        let error = parse(text).unwrap_err();
        assert_matches!(error.cause, Cause::TooLarge(_), "{error}");
    }
    let tall = "MARKOV 2 16384 16384 1 2 0 1 268435456 1 1";
    for text in ["MARKOV 4000000 2 2", "MARKOV 1 2 16000000 1 0", tall] {
        let error = parse(text).unwrap_err();
        assert_matches!(error.cause, Cause::CutOff, "{error}");
    }
    assert!(message(parse("MARKOV 1 4000000000 0")).contains("1 to 65536"));
}

proptest! {
    #![proptest_config(seeded(3000))]

    #[test]
    fn damage_gives_an_error_or_a_usable_network(
        edits in prop::collection::vec(
            (0..20usize, "|[0-3]|[0-9]{1,22}|-?[0-9.,]{1,3}[eD]-?[0-9]{1,11}|[#\n é]{1,2}"),
            1..4,
        ),
    ) {
        let mut words: Vec<String> = NETWORK.split_whitespace().map(String::from).collect();
        for (index, word) in edits {
            words[index] = word;
        }
        if let Ok(graph) = parse(&words.join(" ")) {
            let log_weight = graph.log_weight(&vec![0; graph.variables()]).unwrap();
            prop_assert!(log_weight < f64::INFINITY);
        }
    }
}
