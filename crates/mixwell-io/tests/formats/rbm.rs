use mixwell_io::{
    BinaryData, DataOptions, NamedArray, Rbm, RbmOptions, Result, read_binary_data, read_rbm,
    write_npz, write_rbm,
};
use proptest::prelude::*;

use crate::{file, fixture, gzip, message, npy, seeded};

const WEIGHTS: &[f64] = &[0.5, -1.0, 2.0, 0.25, -3.0, 1e-300];
const TRANSPOSED: &[f64] = &[0.5, 2.0, -3.0, -1.0, 0.25, 1e-300];
const VISIBLE: &[f64] = &[0.1, 0.2, 0.3];
const HIDDEN: &[f64] = &[-0.1, -0.2];

fn model() -> Rbm {
    Rbm::new(WEIGHTS.into(), VISIBLE.into(), HIDDEN.into()).unwrap()
}

fn read(arrays: &[NamedArray<'_>], options: RbmOptions) -> Result<Rbm> {
    let (_folder, path) = file("");
    write_npz(&path, arrays).unwrap();
    read_rbm(path, &options)
}

fn named([weights, visible, hidden]: [&str; 3], transposed: bool) -> Vec<NamedArray<'_>> {
    let weights: NamedArray<'_> = match transposed {
        true => (weights, &[2, 3], TRANSPOSED),
        false => (weights, &[3, 2], WEIGHTS),
    };
    vec![
        (hidden, &[2, 1], HIDDEN),
        ("epoch", &[], &[9.0]),
        weights,
        (visible, &[1, 3], VISIBLE),
    ]
}

fn data(bytes: impl AsRef<[u8]>, options: DataOptions) -> Result<BinaryData> {
    let (_folder, path) = file(bytes);
    read_binary_data(path, &options)
}

#[test]
fn models_written_now_and_by_the_first_version_are_read() {
    let folder = tempfile::tempdir().unwrap();
    for name in ["written.npz", "written.safetensors"] {
        let path = folder.path().join(name.to_uppercase());
        write_rbm(&path, &model()).unwrap();
        for path in [path, fixture(name)] {
            assert_eq!(read_rbm(path, &RbmOptions::new()).unwrap(), model());
        }
    }
    assert!(message(write_rbm(folder.path().join("a.csv"), &model())).contains(".npz or"));
}

#[test]
fn every_naming_gives_the_same_model() {
    for (names, transposed) in [
        (["weights", "visible_bias", "hidden_bias"], false),
        (
            ["components_", "intercept_visible_", "intercept_hidden_"],
            true,
        ),
        (["vishid", "visbiases", "hidbiases"], false),
        (["weight_matrix", "vbias", "hbias"], false),
        (["W", "vbias", "hbias"], false),
        (["W", "vbias", "hbias"], true),
        (["arr_0", "arr_1", "arr_2"], false),
        (["rbm.W", "rbm.v_bias", "rbm.h_bias"], true),
        (["w", "bv", "bh"], true),
    ] {
        assert_eq!(
            read(&named(names, transposed), RbmOptions::new()).unwrap(),
            model(),
            "{names:?}"
        );
    }
    let options = RbmOptions::new().visible_units(3);
    assert_eq!(
        read(&named(["w", "a", "b"], true), options).unwrap(),
        model()
    );
}

#[test]
fn a_square_matrix_under_unknown_names_needs_keys() {
    let arrays: [NamedArray<'_>; 3] = [
        ("J", &[2, 2], &[1.0, 2.0, 3.0, 4.0]),
        ("a", &[2], &[5.0, 6.0]),
        ("b", &[2], HIDDEN),
    ];
    assert_eq!(
        message(read(&arrays, RbmOptions::new())),
        "input: the matrix is square, so lengths do not tell the layers apart; the file holds \
         \"J\" [2, 2], \"a\" [2], \"b\" [2]"
    );
    let keys = RbmOptions::new().keys("J", "b", "a");
    let rbm = read(&arrays, keys.clone()).unwrap();
    assert_eq!(
        (rbm.weights(), rbm.visible_bias()),
        (&[1.0, 2.0, 3.0, 4.0][..], HIDDEN)
    );
    assert_eq!(
        read(&arrays, keys.hidden_by_visible()).unwrap().weights(),
        [1.0, 3.0, 2.0, 4.0]
    );
}

#[test]
fn a_wrong_shape_or_value_is_refused_with_its_place() {
    let ours = ["weights", "visible_bias", "hidden_bias"];
    let refusal = |index: usize, array: NamedArray<'static>| {
        let mut arrays = named(ours, false);
        arrays[index] = array;
        message(read(&arrays, RbmOptions::new()))
    };
    assert_eq!(
        refusal(2, ("weights", &[2, 3], TRANSPOSED)),
        "input, array \"weights\": its shape is [2, 3], but 3 visible and 2 hidden biases call for [3, 2]"
    );
    assert_eq!(
        refusal(
            2,
            ("weights", &[3, 2], &[0.0, 0.0, 0.0, 0.0, f64::NAN, 0.0])
        ),
        "input, array \"weights\", element [2, 0]: it is NaN, and parameters must be finite"
    );
    assert!(refusal(0, ("hidden_bias", &[3, 2], WEIGHTS)).contains("a bias is a vector"));
    assert!(refusal(0, ("rate", &[], &[0.1])).contains("one matrix and two vectors"));
}

#[test]
fn grey_levels_are_refused_unless_a_threshold_splits_them() {
    let grey = npy("|u1", true, "2, 3", &[0, 1, 0, 127, 255, 128]);
    let threshold = |threshold| DataOptions::new().threshold(threshold);
    assert_eq!(
        message(data(&grey, DataOptions::new())),
        "input, element [1, 1]: 127 is neither 0 nor 1"
    );
    assert_eq!(
        data(&grey, threshold(127.0)).unwrap(),
        BinaryData::from_fn(2, 3, |_, column| column == 2)
    );
    assert!(message(data(&grey, threshold(255.0))).contains("makes every value 0"));
    assert_eq!(
        message(data("id,a,b\nx,0,1\ny,1,0.5", DataOptions::new())),
        "input, line 3, column 3: 0.5 is neither 0 nor 1"
    );
    assert!(message(data("0,1\n1,nan", threshold(0.5))).contains("must be finite"));
}

#[test]
fn numbered_rows_and_columns_are_not_data() {
    let clean = data("0,1\n1,0\n1,1", DataOptions::new()).unwrap();
    assert_eq!((clean.rows(), clean.columns()), (3, 2));
    for text in [
        "id,a,b\n0,0,1\n1,1,0\n2,1,1",
        "id,1,2\n1,0,1\n2,1,0\n3,1,1",
        "0,0,1\n1,1,0\n2,1,1",
        "1,2\n0,1\n1,0\n1,1",
        ",0,1\n7,False,True\n3,True,False\n5,True,True",
        "0,1\nFalse,True\nTrue,False\nTrue,True",
        "id,0,1\n0,0,1\n1,1,0\n2,1,1",
    ] {
        assert_eq!(
            data(text, DataOptions::new()).ok(),
            Some(clean.clone()),
            "{text:?}"
        );
    }
}

#[test]
fn labels_beside_the_data_are_passed_over_and_two_tables_need_a_key() {
    let (_folder, path) = file("");
    let mut arrays: Vec<NamedArray<'_>> = vec![
        ("y", &[2], &[7.0, 8.0]),
        ("x", &[2, 2], &[0.0, 1.0, 1.0, 1.0]),
    ];
    write_npz(&path, &arrays).unwrap();
    let only = read_binary_data(&path, &DataOptions::new()).unwrap();
    assert_eq!(only.column_counts(), [1, 2]);
    arrays.push(("test", &[2, 2], &[0.0; 4]));
    write_npz(&path, &arrays).unwrap();
    assert!(message(read_binary_data(&path, &DataOptions::new())).contains("several arrays"));
    assert_eq!(
        read_binary_data(&path, &DataOptions::new().key("x")).unwrap(),
        only
    );
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn every_format_gives_the_same_bits(rows in 1..700usize, height in 1..13usize, width in 2..17usize, salt: u64) {
        let columns = height * width;
        let bit = |row: usize, column: usize| (((row * columns + column) as u64 ^ salt).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 40).count_ones() % 2 == 1;
        let bytes: Vec<_> = (0..rows * columns).map(|at| u8::from(bit(at / columns, at % columns))).collect();
        let floats: Vec<_> = bytes.iter().flat_map(|&byte| f32::from(byte).to_be_bytes()).collect();
        let fortran: Vec<_> = (0..rows * columns)
            .map(|at| u8::from(bit(at % rows, at / rows % height * width + at / rows / height)))
            .collect();
        let line = |row: &[u8]| row.iter().map(u8::to_string).collect::<Vec<_>>().join(",") + "\n";
        let text: String = bytes.chunks(columns).map(line).collect();
        let shape = format!("{rows}, {height}, {width}");
        for file in [
            npy("|b1", false, &shape, &bytes),
            npy(">f4", false, &shape, &floats),
            npy("|u1", true, &shape, &fortran),
            gzip(text.as_bytes()),
        ] {
            prop_assert_eq!(data(file, DataOptions::new())?, BinaryData::from_fn(rows, columns, bit));
        }
    }
}
