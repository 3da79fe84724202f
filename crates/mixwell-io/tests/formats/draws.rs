use std::assert_matches;

use mixwell_io::{
    Axis, DrawSet, Draws, DrawsNote, DrawsOptions, Result, read_draws, read_log_weights,
    write_draws, write_npy, write_npz, write_stan_csv,
};

use crate::{file, message};

fn read(text: &str) -> Result<DrawSet> {
    let (_folder, path) = file(text);
    read_draws(&[path], &DrawsOptions::new())
}

/// The names, joined by spaces, and each chain's values.
fn contents(draws: &Draws) -> (String, Vec<Vec<f64>>) {
    let chains = (0..draws.shape()[0]).map(|k| draws.chain(k).collect());
    (
        Vec::from_iter(draws.parameter_names()).join(" "),
        chains.collect(),
    )
}

fn stan(saved: &str, marker: &str, end: &str) -> String {
    format!(
        "# stan_version_major = 2\n# method = sample (Default)\n#   num_warmup = 5\n\
         #   save_warmup = {saved}\n#   thin = 2\nlp__,theta.1\n-9,90\n-8,80\n-7,70\n{marker}\
         -1,0.1\n# a remark\n-2,0.2\n{end}"
    )
}

#[test]
fn stans_saved_warm_up_is_dropped_and_its_cut_line_reported() {
    for saved in ["1", "true"] {
        for marker in ["", "# Adaptation terminated\n# Step size = 0.9\n"] {
            for end in ["#  Elapsed Time: 0.1 seconds", "-3", "-3,0.3"] {
                let set = read(&stan(saved, marker, end)).unwrap();
                let kept = vec![vec![-1.0, 0.1, -2.0, 0.2]];
                assert_eq!(contents(&set.draws()), ("lp__ theta.1".into(), kept));
                assert_eq!(set.warmup_dropped, 3);
                let is_cut = matches!(set.notes[..], [DrawsNote::CutLine { .. }]);
                assert_eq!(is_cut, end.starts_with('-'));
            }
        }
    }
    assert_eq!(
        read(&stan("false (Default)", "", ""))
            .unwrap()
            .draws()
            .shape(),
        [1, 5, 2]
    );
    assert_eq!(
        read(&format!("sep=,\n{}", stan("1", "", "")))
            .unwrap()
            .warmup_dropped,
        3
    );
    assert!(message(read(&stan("1", "", "").replace("= 5", "= 50"))).contains("are warm-up"));
    assert!(message(read(&stan("0", "", "").replace("= sample", "= optimize"))).contains("line 2"));
}

#[test]
fn chain_and_draw_columns_are_not_parameters() {
    for text in [
        "chain,x\n1,0.1\n1,0.2\n2,0.3\n2,0.4\n",
        "x,.chain,.iteration,.draw\n0.1,1,1,1\n0.3,2,1,3\n0.2,1,2,2\n0.4,2,2,4",
        ",chain,draw,x\n0,0,1,0.2\n1,0,0,0.1\n2,1,0,0.3\n3,1,1,0.4\n",
        "Chain;x\nA;0,1\nB;0,3\nA;0,2\nB;0,4\n",
    ] {
        let expected = ("x".into(), vec![vec![0.1, 0.2], vec![0.3, 0.4]]);
        assert_eq!(contents(&read(text).unwrap().draws()), expected, "{text}");
    }
    assert_eq!(
        contents(&read("step,x\n1,0.5\n1,0.7\n").unwrap().draws()).0,
        "step x"
    );
}

#[test]
fn chains_under_an_unknown_name_are_not_run_together() {
    let rows: String = (0..20)
        .map(|k| format!("{},{},0.5\n", k / 10, k % 10))
        .collect();
    let (_folder, path) = file(format!("run,draw,x\n{rows}"));
    assert!(message(read_draws(&[&path], &DrawsOptions::new())).contains("draw 0 is repeated"));
    let options = DrawsOptions::new().chain_column("run");
    assert_eq!(
        read_draws(&[&path], &options).unwrap().draws().shape(),
        [2, 10, 1]
    );
}

#[test]
fn unequal_chains_keep_their_first_draws_and_unlike_files_are_refused() {
    let files = ["x\n0.1\n0.2\n0.3\n", "x\n0.4\n0.5\n", "y\n0.1\n"].map(file);
    let paths = files.each_ref().map(|(_, path)| path);
    let set = read_draws(&paths[..2], &DrawsOptions::new()).unwrap();
    assert_eq!(contents(&set.draws()).1, [[0.1, 0.2], [0.4, 0.5]]);
    assert_eq!(
        set.notes,
        [DrawsNote::UnequalLengths {
            shortest: 2,
            longest: 3
        }]
    );
    assert!(message(read_draws(&paths, &DrawsOptions::new())).contains("parameter \"y\""));
    assert!(message(read("x,x\n0.1,0.2\n")).contains("two columns"));
    assert!(message(read("lp,x\n(1.5),0.1\n(2.5),0.2\n")).contains("column \"lp\" holds text"));
    assert!(read("chain\n1\n1\n").is_err());
}

#[test]
fn arrays_are_read_by_their_axes_and_names() {
    let (_folder, path) = file("");
    let values: Vec<f64> = (0..12).map(f64::from).collect();
    let read =
        |options: DrawsOptions| read_draws(&[&path], &options).map(|set| contents(&set.draws()));
    write_npy(&path, &[3, 2, 2], &values).unwrap();
    let (names, chains) = read(DrawsOptions::new().axes(&[Axis::Draw, Axis::Chain])).unwrap();
    assert_eq!(
        (&*names, &chains[1][..]),
        ("0 1", &[2.0, 3.0, 6.0, 7.0, 10.0, 11.0][..])
    );
    assert!(read(DrawsOptions::new().axes(&[Axis::Chain])).is_err());

    write_npz(
        &path,
        &[
            ("mu", &[2, 3], &values[..6]),
            ("theta", &[2, 3, 2], &values),
        ],
    )
    .unwrap();
    let (names, chains) = read(DrawsOptions::new()).unwrap();
    assert_eq!(
        (&*names, &chains[1][..3]),
        ("mu theta[0] theta[1]", &[3.0, 6.0, 7.0][..])
    );
    write_npz(
        &path,
        &[("seed", &[], &[7.0]), ("draws", &[2, 3, 2], &values)],
    )
    .unwrap();
    assert!(message(read(DrawsOptions::new())).contains("several arrays"));
    assert_eq!(read(DrawsOptions::new().key("draws")).unwrap().0, "0 1");
}

#[test]
fn written_draws_read_back_with_the_same_bits() {
    let folder = tempfile::tempdir().unwrap();
    let values: Vec<f64> = (0..24).map(|k| f64::from(k - 7).exp() / 3.0).collect();
    let names = ["theta.2", "=a,\"b\"", "4"].map(String::from);
    let draws = Draws::new(&values, [2, 4, 3])
        .unwrap()
        .names(&names)
        .unwrap();
    let [npy, csv] = ["fit.npy", "fit.csv"].map(|name| {
        write_draws(folder.path().join(name), &draws).unwrap();
        vec![folder.path().join(name)]
    });
    let stan = write_stan_csv(&csv[0], &draws).unwrap();
    for (paths, names) in [
        (npy, "0 1 2"),
        (csv, &names.join(" ")),
        (stan, "theta.2 x_a__b_ x.5"),
    ] {
        let set = read_draws(&paths, &DrawsOptions::new()).unwrap();
        assert_eq!(contents(&set.draws()), (names.into(), contents(&draws).1));
    }
}

#[test]
fn log_weights_come_from_a_list_or_a_named_column() {
    let read = |text| {
        let (_folder, path) = file(text);
        read_log_weights(path, &DrawsOptions::new())
    };
    for text in ["0.5\n-inf\n", "0.5,-inf\n", "x,log_weight\n3,0.5\n4,-inf\n"] {
        assert_eq!(read(text).unwrap(), [0.5, f64::NEG_INFINITY]);
    }
    assert!(message(read("x,lw\n3,0.5\n4,nan\n")).starts_with("input, line 3, column 2: NaN"));
    assert!(message(read("x,y\n3,0.5\n4,1\n")).contains("name one"));
}

#[test]
fn an_unfinished_stan_run_is_noted() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("fit.csv");
    let notes = |rows: &str| {
        let settings = "# stan_version_major = 2\n# num_samples = 5\n# thin = 2\nlp__,x\n";
        std::fs::write(&path, format!("{settings}{rows}")).unwrap();
        read_draws(&[&path], &DrawsOptions::new()).unwrap().notes
    };
    assert!(notes("1.5,2\n2.5,1\n3.5,4\n").is_empty());
    assert_matches!(
        notes("1.5,2\n2.5,1\n")[..],
        [mixwell_io::DrawsNote::Unfinished {
            found: 2,
            planned: 3,
            ..
        }]
    );
}

#[test]
fn a_missing_weight_is_refused_and_text_in_another_column_is_not() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("weights.csv");
    let read = |text: &str, key: Option<&str>| {
        std::fs::write(&path, text).unwrap();
        let options = key.into_iter().fold(DrawsOptions::new(), DrawsOptions::key);
        mixwell_io::read_log_weights(&path, &options).map_err(|error| error.to_string())
    };
    assert!(
        read("lw\n0.5\n\"\"\n1.5\n", None)
            .unwrap_err()
            .contains("line 3")
    );
    assert_eq!(
        read("lw,note\n0.5,seen\n1.5,new\n", Some("lw")).unwrap(),
        [0.5, 1.5]
    );
    assert!(
        read("lw,note\n0.5,seen\nsome,new\n2.5,new\n", Some("lw"))
            .unwrap_err()
            .contains("line 3")
    );
}
