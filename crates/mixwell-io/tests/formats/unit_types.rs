use mixwell_io::{
    BinaryData, DataOptions, Examples, Hidden, NamedArray, Pictures, RbmOptions, RealData,
    TypedRbm, Visible, read_examples, read_rbm, read_typed_rbm, write_npz, write_typed_rbm,
};

use crate::{file, message, npy};

fn gaussian() -> Visible {
    Visible::Gaussian {
        mean: vec![1.0, -2.0],
        std_dev: vec![0.5, 3.0],
    }
}

#[test]
fn files_keep_the_types_of_unit() {
    let folder = tempfile::tempdir().unwrap();
    for visible in [
        Visible::Binary,
        Visible::Spin,
        Visible::Categorical { levels: 2 },
        gaussian(),
    ] {
        for (hidden, name) in [
            (Hidden::Binary, "model.npz"),
            (Hidden::Spin, "model.safetensors"),
        ] {
            let model = TypedRbm::new(
                visible.clone(),
                hidden,
                vec![0.1, -0.7],
                vec![0.3, 0.2],
                vec![0.9],
            )
            .unwrap();
            let (path, options) = (folder.path().join(name), RbmOptions::new());
            write_typed_rbm(&path, &model).unwrap();
            assert_eq!(read_typed_rbm(&path, &options).unwrap(), model);
            assert_eq!(
                read_rbm(&path, &options).ok().as_ref(),
                model.as_binary().ok()
            );
            Pictures::squarest(model.variables())
                .write_filters(folder.path().join("filters.png"), &model)
                .unwrap();
            assert!(
                Pictures::new(3, 1)
                    .write_filters(folder.path().join("filters.png"), &model)
                    .is_err()
            );
        }
    }
}

#[test]
fn types_that_make_no_model_are_refused() {
    let cases: [(&[NamedArray<'_>], &str); 6] = [
        (
            &[
                ("visible_mean", &[2], &[0.0; 2]),
                ("visible_std_dev", &[2], &[1.0, -1.0]),
            ],
            "no finite integral",
        ),
        (&[("visible_std_dev", &[2], &[1.0; 2])], "visible_mean"),
        (&[("sigma", &[2], &[1.0; 2])], "suggests Gaussian units"),
        (
            &[("visible_levels", &[], &[3.0])],
            "not 3 for each variable",
        ),
        (&[("hidden_spin", &[], &[0.5])], "whole number"),
        (
            &[
                ("visible_levels", &[], &[2.0]),
                ("visible_spin", &[], &[1.0]),
            ],
            "more than one type",
        ),
    ];
    for (types, expected) in cases {
        let (_folder, path) = file("");
        let parameters: [NamedArray<'_>; 3] = [
            ("weights", &[2, 1], &[0.1; 2]),
            ("visible_bias", &[2], &[0.0; 2]),
            ("hidden_bias", &[1], &[0.0]),
        ];
        write_npz(&path, &[&parameters, types].concat()).unwrap();
        let message = message(read_typed_rbm(&path, &RbmOptions::new()));
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn each_type_reads_its_own_values_and_no_others() {
    let read = |contents: &[u8], visible: &Visible| {
        let (_folder, path) = file(contents);
        read_examples(path, &DataOptions::new(), visible)
    };
    let reals = |values: &[f64]| Examples::Reals(RealData::new(2, values.into()).unwrap());
    let diagonal = Examples::Bits(BinaryData::from_fn(2, 2, |row, column| row == column));
    let (three, bytes) = (
        Visible::Categorical { levels: 3 },
        npy("|u1", false, "2, 2", &[1, 0, 0, 1]),
    );
    assert_eq!(read(b"1,-1\n-1,1\n", &Visible::Spin).unwrap(), diagonal);
    assert_eq!(
        read(b"0,1\n2,2\n", &three).unwrap(),
        reals(&[0.0, 1.0, 2.0, 2.0])
    );
    assert_eq!(
        read(&bytes, &gaussian()).unwrap(),
        reals(&[1.0, 0.0, 0.0, 1.0])
    );
    assert!(message(read(&bytes, &Visible::Spin)).contains("spins are -1 or 1"));
    assert!(message(read(b"0,1\n2,3\n", &three)).contains("line 2"));
    assert!(message(read(b"0.5,1\n2,inf\n", &gaussian())).contains("finite"));
}
