//! Transition matrices, targets and sequences, as people save them.

use mixwell_io::{
    MarkovChain, SequenceOptions, Weights, read_chain, read_distribution, read_edge_list,
    read_sequences, read_weights, write_chain,
};
use proptest::prelude::*;

use crate::{file, fixture, message, npy, seeded};

const WEATHER: [(usize, usize, f64); 4] = [(0, 0, 0.5), (0, 1, 0.5), (1, 0, 0.1), (1, 1, 0.9)];

fn read(contents: impl AsRef<[u8]>) -> mixwell_io::Result<MarkovChain> {
    let (_folder, path) = file(contents);
    read_chain(path)
}

#[test]
fn every_form_gives_the_same_matrix() {
    let named = Some("rain sun");
    for (text, labels) in [
        ("0.5,0.5\n0.1,0.9\n", None),
        ("rain,sun\n0.5,0.5\n0.1,0.9\n", named),
        ("rain;50%;50%\nsun;10%;90%\n", named),
        (",rain,sun\nsun,0.1,0.9\nrain,0.5,0.5\n", named),
        (",rain,sun\n0,0.5,0.5\n1,0.1,0.9\n", named),
        (
            "\"\",\"X10\",\"X14\"\n\"10\",0.5,0.5\n\"14\",0.1,0.9\n",
            Some("10 14"),
        ),
        (
            "sun sun 0.9\nrain rain 0.5\nrain sun 0.5\nsun rain 0.1\n",
            named,
        ),
        (
            "Moves\nA;B;chance\nrain;rain;0,5\nrain;sun;0,5\nsun;rain;0,1\nsun;sun;0,9\n",
            named,
        ),
        (
            ",to,from,p\n0,rain,rain,0.5\n1,sun,rain,0.5\n2,rain,sun,0.1\n3,sun,sun,0.9\n",
            named,
        ),
        (
            "# from to\n9\t9\t0.5\n9\t10\t0.5\n10\t9\t0.1\n10\t10\t0.9\n",
            Some("9 10"),
        ),
        (
            "%%MatrixMarket matrix array real general\n2 2\n0.5\n0.1\n0.5\n0.9\n",
            None,
        ),
        (
            "%%MatrixMarket matrix coordinate real general\r\n%\r\n2 2 4\r\n2 2 .9\r\n1 1 .5\r\n1 2 .5\r\n2 1 .1\r\n",
            None,
        ),
    ] {
        let chain = read(text).unwrap_or_else(|error| panic!("{text}: {error}"));
        assert_eq!(Vec::from_iter(chain.transitions()), WEATHER, "{text}");
        assert_eq!(
            chain
                .states()
                .labels()
                .map(|labels| labels.join(" "))
                .as_deref(),
            labels,
            "{text}"
        );
    }
    let columns: Vec<_> = [0.5f64, 0.1, 0.5, 0.9]
        .into_iter()
        .flat_map(f64::to_le_bytes)
        .collect();
    assert!(
        read(npy("<f8", true, "2, 2", &columns))
            .unwrap()
            .transitions()
            .eq(WEATHER)
    );
}

#[test]
fn weights_need_not_be_probabilities() {
    let weights = |text: &str| Vec::from_iter(read_weights(&file(text).1).unwrap().triplets());
    assert_eq!(
        weights("%%MatrixMarket matrix coordinate pattern symmetric\n2 2 2\n2 1\n2 2\n"),
        [(0, 1, 1.0), (1, 0, 1.0), (1, 1, 1.0)]
    );
    assert_eq!(weights("a b\nb a\na b\n"), [(0, 1, 2.0), (1, 0, 1.0)]);
    assert_eq!(
        weights(",A,B,default\nA,9,1,0\nB,0,8,2\n"),
        [(0, 0, 9.0), (0, 1, 1.0), (1, 1, 8.0), (1, 2, 2.0)]
    );
    let (_folder, cycle) = file("0,1,1\n1,2,1\n2,0,1\n");
    assert_eq!(
        (
            read_weights(&cycle).unwrap().triplets().count(),
            read_edge_list(&cycle).unwrap().triplets().count()
        ),
        (7, 3)
    );
}

#[test]
fn damaged_matrices_are_refused_with_the_place() {
    let market = |rest: &str| format!("%%MatrixMarket matrix coordinate real general\n{rest}");
    for (text, expected) in [
        (
            "0.5,0.5\n-0.1,1.1\n".into(),
            "line 2, column 1: -0.1 is not a probability",
        ),
        (
            "0.5,0.25,0.25\n0.1,0.8,0.1\n".into(),
            "not square: 2 rows, 3 columns",
        ),
        (
            ",a,b\nb,0.5,0.5\nc,0.1,0.9\n".into(),
            "\"b\" is not in the same place",
        ),
        (
            "a,b,O.5\na,a,0.5\nb,a,0.1\nb,b,0.9\n".into(),
            "line 1, column 3",
        ),
        ("from,to,p\na,b,1\nb,a\n".into(), "line 3, column 3"),
        (market("2 2 2\n1 2 1\n"), "cut off"),
        (market("2 2 1\n1 2 1\n2 1 1\n"), "line 4: there are more"),
        (
            market("2 2 2\n0 1 1\n1 0 1\n"),
            "line 3: expected a row and a column from 1 to 2",
        ),
        (market("9000000000 9000000000 1\n1 1 1\n"), "past the limit"),
        (
            market("20000000 20000000 1\n1 1 1\n"),
            "cannot be described",
        ),
        (
            market("20000000 20000000 9000000000000\n1 1 1\n"),
            "cut off",
        ),
    ] {
        let message = message(read(String::into_bytes(text)));
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn written_chains_read_back_with_labels_and_step_time() {
    let folder = tempfile::tempdir().unwrap();
    let weather = MarkovChain::new(Weights::from_triplets(2, WEATHER).unwrap()).unwrap();
    let ring = MarkovChain::new(
        Weights::from_triplets(2000, (0..2000).map(|i| (i, (i + 1) % 2000, 1.0))).unwrap(),
    )
    .unwrap();
    let mut chains = vec![
        weather.clone(),
        ring.with_labels((0..2000).map(|i| i.to_string())).unwrap(),
    ];
    chains.extend(
        [["=A1", "b, \"c\""], ["10", "14"], ["from", "to"]]
            .map(|labels| weather.clone().with_labels(labels).unwrap()),
    );
    for (chain, step_time) in chains
        .iter()
        .flat_map(|chain| [(chain, 1.0), (chain, 10.0)])
    {
        for path in ["chain.csv", "chain.MTX.gz"].map(|name| folder.path().join(name)) {
            write_chain(&path, &chain.clone().with_step_time(step_time).unwrap()).unwrap();
            let copy = read_chain(&path).unwrap();
            assert!(copy.transitions().eq(chain.transitions()), "{copy:?}");
            assert_eq!(
                (copy.states().name(1), copy.step_time()),
                (chain.states().name(1), step_time)
            );
        }
    }
    write_chain(folder.path().join("chain.npy"), &weather).unwrap();
    assert!(
        read_chain(folder.path().join("chain.npy"))
            .unwrap()
            .transitions()
            .eq(WEATHER)
    );
    for name in ["chain.csv", "chain.mtx"] {
        let kept = read_chain(fixture(name)).unwrap();
        assert!(
            kept.transitions().eq(WEATHER)
                && kept.step_time() == 7.0
                && kept.states().name(1) == "sun"
        );
    }
}

#[test]
fn a_target_is_matched_to_the_states_by_name() {
    let chain = read("rain,sun\n0.5,0.5\n0.1,0.9\n").unwrap();
    let target =
        |text: &str| read_distribution(&file(text).1, chain.states()).map(|(law, _)| law.to_vec());
    for text in [
        "1\n3\n",
        "0.25,0.75\n",
        "sun,3\nrain,1\n",
        "sun,rain\n3,1\n",
        "\"\",\"x\"\n\"1\",1\n\"2\",3\n",
    ] {
        assert_eq!(target(text).unwrap(), [0.25, 0.75], "{text}");
    }
    assert!(message(target("snow,3\nrain,1\n")).contains("\"sun\""));
    assert!(message(target("0.2,0.3,0.5\n")).contains("of 2 weights"));
}

/// The transitions in a file, as `ab:2` for two from a to b.
fn counted(contents: impl AsRef<[u8]>, options: &SequenceOptions) -> mixwell_io::Result<String> {
    let counts = read_sequences(&[&file(contents).1], options)?
        .counts(1)
        .unwrap();
    let name = |state| counts.states().name(state);
    Ok(Vec::from_iter(
        counts
            .transitions()
            .map(|(from, to, count)| format!("{}{}:{count}", name(from), name(to))),
    )
    .join(" "))
}

#[test]
fn sequences_are_read_down_a_column_or_along_rows() {
    let usual = SequenceOptions::new();
    for text in [
        "a\nb\nb\nNA\na\nb\n",
        "a\n# comment\nb\nb\n\na\nb\n",
        "a,b,b\na,b\n",
        "sep=,\r\na\r\nb\r\nb\r\nNA\r\na\r\nb\r\n",
        "\"sep=;\"\na;b;b\na;b\n",
        "a b b ? a b\n",
        "a;b;b;;a;b\n",
        "State\na\nb\nb\n\"\"\na\nb\n",
        "\"\",\"x\"\n\"1\",\"a\"\n\"2\",\"b\"\n\"3\",\"b\"\n\"4\",NA\n\"5\",\"a\"\n\"6\",\"b\"\n",
        "id,time,stage\n1,0,a\n2,0,a\n1,1,b\n2,1,b\n1,2,b\n",
        "day,state\n1,a\n\n2,b\n,\n3,b\n4,\n5,a\n6,b\n",
        ",0,1,2\n0,a,b,b\n1,a,b,\n",
    ] {
        assert_eq!(counted(text, &usual).unwrap(), "ab:2 bb:1", "{text}");
    }
    assert_eq!(counted("x\ny\nz\n", &usual).unwrap(), "xy:1 yz:1");
    assert_eq!(
        counted("level\n1.0\n2.0\nnan\n1\n2\n", &usual).unwrap(),
        "12:2"
    );
    assert_eq!(
        counted("light rain\nsun\nlight rain\n", &usual).unwrap(),
        "light rainsun:1 sunlight rain:1"
    );
    assert_eq!(
        counted(npy("|u1", false, "2, 3", &[0, 1, 1, 0, 1, 0]), &usual).unwrap(),
        "01:2 10:1 11:1"
    );
}

#[test]
fn an_accent_is_one_state_however_it_is_encoded() {
    let text = "\u{e9}\nb\ne\u{301}\nb\n";
    assert_eq!(
        counted(text, &SequenceOptions::new()).unwrap(),
        "b\u{e9}:1 \u{e9}b:2"
    );
}

#[test]
fn an_array_may_hold_gaps_and_states_of_any_sign() {
    let values = [3.0, -1.0, f64::NAN, 5e9, 3.0, 3.0, -1.0, 5e9];
    let bytes: Vec<u8> = values.into_iter().flat_map(f64::to_le_bytes).collect();
    assert_eq!(
        counted(npy("<f8", false, "2, 4", &bytes), &SequenceOptions::new()).unwrap(),
        "-15000000000:1 3-1:2 33:1"
    );
}

proptest! {
    #![proptest_config(seeded(300))]

    /// Bare numbers take a quicker way through the reader than quoted ones.
    #[test]
    fn quotes_change_no_sequence(
        cells in prop::collection::vec("0|7|07|00|42|999999999|4294967296|5000000|-3|1\\.0|x|NA|", 0..30),
        end in "\n?",
    ) {
        let read = |mark: &str| {
            let lines = cells.iter().map(|cell| format!("\n{mark}{cell}{mark}"));
            counted(format!("state\n0\n7{}{end}", String::from_iter(lines)), &SequenceOptions::new())
        };
        prop_assert_eq!(read("")?, read("\"")?);
    }
}

#[test]
fn an_unclear_first_row_is_not_guessed_at() {
    let (usual, text) = (
        SequenceOptions::new(),
        format!("start\n{}", "a\nb\n".repeat(5)),
    );
    assert!(message(counted(&text, &usual)).contains("line 1: \"start\" never comes up again"));
    assert_eq!(
        counted(&text, &usual.clone().header(true)).unwrap(),
        "ab:5 ba:4"
    );
    assert_eq!(
        counted(&text, &usual.clone().header(false)).unwrap(),
        "ab:5 ba:4 starta:1"
    );
    let two = "day,sky,wind\n1,a,c\n2,b,d\n";
    assert!(message(counted(two, &usual)).contains("any of the columns"));
    assert_eq!(counted(two, &usual.column("wind")).unwrap(), "cd:1");
}

proptest! {
    #![proptest_config(seeded(1500))]

    #[test]
    fn no_text_makes_a_reader_panic(
        start in "(|%%MatrixMarket matrix (coordinate|array) (real|pattern) (general|symmetric)\n[0-3] [0-3]( [0-3])?\n|,?from,to(,p)?\n|id,state\n)",
        rest in "((0|1|2|0\\.5|-1|a|b|NA|é|\"|%|1e999|)(,|;| |\t|\n|\n)){0,14}",
    ) {
        let (_folder, path) = file(start + &rest);
        if let Ok(chain) = read_chain(&path) {
            let total: f64 = chain.transitions().map(|(_, _, p)| p).sum();
            prop_assert!((total - chain.size() as f64).abs() < 1e-9);
        }
        let states = MarkovChain::new([[0.5; 2]; 2]).unwrap();
        let _ = (read_edge_list(&path), read_distribution(&path, states.states()));
        let _ = read_sequences(&[&path], &SequenceOptions::new()).map(|sequences| sequences.counts(1));
    }
}
