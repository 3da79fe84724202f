use std::assert_matches;
use std::fs;

use mixwell_io::{Archive, Array, Cause, Result, write_npy, write_npz, write_safetensors};
use proptest::prelude::*;

use crate::{file, fixture, gzip, message, npy, seeded};

fn counts() -> Array {
    Array {
        shape: vec![2, 3, 4],
        values: (0..24).map(f64::from).collect(),
    }
}

fn read_all(bytes: &[u8]) -> Result<Vec<Array>> {
    let (_folder, path) = file(bytes);
    let mut archive = Archive::open(path)?;
    let names: Vec<_> = archive
        .entries()
        .iter()
        .map(|entry| entry.name.clone())
        .collect();
    names.iter().map(|name| archive.read(name)).collect()
}

fn idx(shape: &[u32], data: &[u8]) -> Vec<u8> {
    let lengths = shape.iter().flat_map(|length| length.to_be_bytes());
    [0, 0, 8, shape.len() as u8]
        .into_iter()
        .chain(lengths)
        .chain(data.iter().copied())
        .collect()
}

/// A whole file of each format.
fn samples() -> Vec<Vec<u8>> {
    let bytes: Vec<u8> = (0..24).collect();
    let files = [
        "written.npz",
        "written.safetensors",
        "types.mat",
        "types-compressed.mat",
    ];
    let mut samples = files.map(|name| fs::read(fixture(name)).unwrap()).to_vec();
    samples.extend([
        npy("|u1", false, "2, 3, 4", &bytes),
        idx(&[2, 3, 4], &bytes),
    ]);
    samples.push(gzip(&samples[4]));
    samples
}

#[test]
fn every_type_order_and_layout_from_numpy_and_scipy_is_read() {
    for (name, arrays) in [
        ("types.npz", 23),
        ("types.mat", 12),
        ("types-compressed.mat", 11),
    ] {
        let mut archive = Archive::open(fixture(name)).unwrap();
        assert_eq!(
            archive.entries().len(),
            arrays,
            "{name}: {}",
            archive.contents()
        );
        for entry in archive.entries().to_vec() {
            let expected = match &*entry.name {
                "odd" => Array {
                    values: [0.0, 1.0].repeat(12),
                    ..counts()
                },
                "tiny" => Array {
                    shape: vec![1, 1],
                    values: vec![7.0],
                },
                _ => counts(),
            };
            assert_eq!(
                archive.read(&entry.name).unwrap(),
                expected,
                "{name}: {}",
                entry.name
            );
        }
    }
}

#[test]
fn signs_and_both_byte_orders_are_kept() {
    for (descr, bytes) in [
        ("|i1", &[0xfe][..]),
        (">i2", &[0xff, 0xfe]),
        ("<i4", &(-2i32).to_le_bytes()),
        (">i8", &(-2i64).to_be_bytes()),
        ("<f2", &[0, 0xc0]),
        (">f4", &(-2f32).to_be_bytes()),
    ] {
        assert_eq!(
            read_all(&npy(descr, false, "1,", bytes)).unwrap()[0].values,
            [-2.0],
            "{descr}"
        );
    }
}

#[test]
fn idx_and_gzipped_archives_are_read() {
    assert_eq!(
        read_all(&idx(&[2, 3, 4], &Vec::from_iter(0..24))).unwrap(),
        [counts()]
    );
    for sample in &samples()[..6] {
        assert_eq!(read_all(&gzip(sample)).unwrap(), read_all(sample).unwrap());
    }
}

#[test]
fn what_is_not_a_numeric_array_is_named_with_the_remedy() {
    let mut archive = Archive::open(fixture("types.mat")).unwrap();
    let text = message(archive.read("struct"));
    assert!(
        text.contains("'-struct'") && text.contains("full(NAME)"),
        "{text}"
    );
    assert!(message(Array::read(fixture("pickle.pkl"))).contains("numpy.savez"));
    assert!(message(read_all(b"MATLAB 7.3 MAT-file, Platform")).contains("'-v7'"));
    assert!(message(read_all(&npy("|O", false, "1,", b""))).contains("pickled"));
    assert!(message(read_all(&npy("<c16", false, "1,", &[0; 16]))).contains("<c16"));
}

#[test]
fn a_file_cut_anywhere_never_gives_a_wrong_array() {
    for sample in samples() {
        let whole = read_all(&sample).unwrap();
        let is_matlab = sample.starts_with(b"MATLAB");
        for length in (0..sample.len())
            .step_by(1 + sample.len() / 150)
            .chain([sample.len() - 1])
        {
            // A MAT-file cut between two variables is a valid file of fewer.
            if let Ok(arrays) = read_all(&sample[..length]) {
                assert!(is_matlab && whole.starts_with(&arrays), "cut at {length}");
            }
        }
    }
}

#[test]
fn a_header_that_claims_too_much_is_refused() {
    let cause = |bytes: Vec<u8>| read_all(&bytes).unwrap_err().cause;
    assert_matches!(
        cause(npy("<f8", false, "100000, 10000", &[0; 8])),
        Cause::CutOff
    );
    assert_matches!(cause(idx(&[60_000, 28, 28], &[0; 8])), Cause::CutOff);
    assert_matches!(cause(idx(&[u32::MAX; 4], &[])), Cause::TooLarge(_));
    assert_matches!(
        cause(npy("<f8", false, "0, 18446744073709551615", &[])),
        Cause::TooLarge(_)
    );
    assert_matches!(cause(npy("|u1", false, "2,", &[0; 3])), Cause::Invalid(_));
}

#[test]
fn a_damaged_value_fails_its_checksum() {
    let mut bytes = fs::read(fixture("written.npz")).unwrap();
    let at = bytes
        .windows(8)
        .position(|value| value == 0.5f64.to_le_bytes())
        .unwrap();
    bytes[at] ^= 1;
    assert!(message(read_all(&bytes)).contains("checksum"));
}

proptest! {
    #![proptest_config(seeded(60))]

    #[test]
    fn what_is_written_reads_back(shape in prop::collection::vec(0..5usize, 0..4), pool in prop::collection::vec(any::<f64>(), 64)) {
        let array = Array { values: pool[..shape.iter().product()].to_vec(), shape };
        let (named, (_folder, path)) = ([("a", &array.shape[..], &array.values[..])], file(""));
        write_npy(&path, &array.shape, &array.values)?;
        prop_assert_eq!(&Array::read(&path)?, &array);
        write_npz(&path, &named)?;
        prop_assert_eq!(&Array::read(&path)?, &array);
        write_safetensors(&path, &named)?;
        prop_assert_eq!(&Array::read(&path)?, &array);
    }

    #[test]
    fn column_major_values_land_at_their_index(shape in prop::collection::vec(prop_oneof![1..4usize, Just(35)], 1..4)) {
        let bytes: Vec<_> = (0..shape.iter().product::<usize>() as u32).flat_map(u32::to_le_bytes).collect();
        let lengths: String = shape.iter().map(|length| format!("{length},")).collect();
        let array = read_all(&npy("<u4", true, &lengths, &bytes))?.remove(0);
        for (position, &value) in array.values.iter().enumerate() {
            let (mut stored, mut stride) = (0, 1);
            for (index, length) in array.index_of(position).into_iter().zip(&shape) {
                stored += index * stride;
                stride *= length;
            }
            prop_assert_eq!(value, stored as f64);
        }
    }
}

proptest! {
    #![proptest_config(seeded(2000))]

    #[test]
    fn no_damage_panics_or_gives_an_array_unlike_its_shape(
        mut bytes in prop::sample::select(samples()),
        edits in prop::collection::vec((prop_oneof![0..260usize, 0..4000usize], prop_oneof![any::<u8>(), Just(0), Just(255), b'0'..=b'9']), 1..5),
    ) {
        for (at, byte) in edits {
            let at = at % bytes.len();
            bytes[at] = byte;
        }
        for array in read_all(&bytes).unwrap_or_default() {
            prop_assert_eq!(array.values.len(), array.shape.iter().product::<usize>());
        }
    }
}
