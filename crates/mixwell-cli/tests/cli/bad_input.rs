//! Bad files and flags end in exit code 2 and a message that says what to do.

use std::fs;
use std::io::Write;

use mixwell::io::{write_atomically, write_npz};

use crate::Sandbox;
use crate::rbm::{with_model, with_wide_model};

fn transcript(sandbox: &Sandbox, commands: &[&str]) -> String {
    let entry = |command: &&str| {
        let message = sandbox.refusal(command);
        // What clap adds after its message changes with every flag.
        format!(
            "$ mixwell {command}\n{}\n\n",
            message.split("\n\n").next().unwrap().trim_end()
        )
    };
    commands.iter().map(entry).collect()
}

fn npy_header(descr: &str, shape: &str) -> Vec<u8> {
    let text = format!("{{'descr': '{descr}', 'fortran_order': False, 'shape': ({shape})}}\n");
    [
        b"\x93NUMPY\x01\x00",
        &[text.len() as u8, 0][..],
        text.as_bytes(),
        &[0; 64],
    ]
    .concat()
}

#[test]
fn models() {
    let sandbox = with_model();
    let model = |file, [w, b, c]: [&str; 3], shape: &[usize], weights: &[f64]| {
        let arrays = [
            (w, shape, weights),
            (b, &[2], &[0.0; 2]),
            (c, &[2], &[0.0; 2]),
        ];
        write_npz(sandbox.path(file), &arrays).unwrap();
    };
    let ours = ["weights", "visible_bias", "hidden_bias"];
    model("nan.npz", ours, &[2, 2], &[0.0, f64::NAN, 0.0, 0.0]);
    model("shape.npz", ours, &[3, 2], &[0.0; 6]);
    model("square.npz", ["J", "a", "b"], &[2, 2], &[0.0; 4]);
    sandbox.write(
        "cut.npz",
        &fs::read(sandbox.path("model.npz")).unwrap()[..900],
    );
    sandbox.write("empty.npz", "");
    sandbox.write("model.pkl", b"\x80\x04\x95");
    sandbox.write("new.mat", "MATLAB 7.3 MAT-file");
    insta::assert_snapshot!(transcript(
        &sandbox,
        &[
            "logz nan.npz",
            "logz shape.npz",
            "logz square.npz",
            "logz square.npz --keys J,a,c",
            "logz cut.npz",
            "logz empty.npz",
            "logz model.pkl",
            "logz new.mat",
            "logz rows.csv",
        ]
    ));
    assert!(
        sandbox
            .refusal("logz absent.npz")
            .starts_with("error: absent.npz: ")
    );
    let log_z = sandbox.json("logz square.npz --keys J,a,b --hidden-by-visible", 0)["log_z"]
        .as_f64()
        .unwrap();
    assert!((log_z - 16f64.ln()).abs() < 1e-12);
}

#[test]
fn data() {
    let sandbox = with_model();
    sandbox.write("grey.csv", "0,0,0\n0,254,3\n");
    sandbox.write("narrow.csv", "1,0,0\n0,1,1\n");
    sandbox.write("cut.csv", "1,0,0\n0,1,1\n0,");
    write_npz(
        sandbox.path("splits.npz"),
        &[
            ("train", &[2, 12], &[1.0; 24]),
            ("test", &[3, 12], &[0.0; 36]),
        ],
    )
    .unwrap();
    insta::assert_snapshot!(transcript(
        &sandbox,
        &[
            "score model.npz grey.csv",
            "score model.npz rows.csv --threshold 127",
            "score model.npz narrow.csv",
            "logz model.npz --data narrow.csv",
            "score model.npz cut.csv",
            "score model.npz splits.npz",
            "score model.npz splits.npz:valid",
            "train rows.csv --hidden 2 --out new.npz --valid narrow.csv",
            "train splits.npz:train --hidden 2 --out splits.npz",
            "train rows.csv --hidden 2 --out new.csv",
        ]
    ));
    assert_eq!(
        sandbox.json("score model.npz splits.npz:test", 0)["rows"],
        3
    );
    let endless = "train rows.csv --hidden 2 --epochs 1000000000 --out absent/new.npz";
    assert!(
        sandbox
            .refusal(endless)
            .contains("absent/new.npz: cannot be written")
    );
}

#[test]
fn lying_headers() {
    let sandbox = with_model();
    let idx = b"\0\0\x08\x03\x00\xff\xff\xff\0\0\0\x1c\0\0\0\x1c\0\0";
    for (name, bytes) in [
        ("long.npy", &npy_header("<f8", "1000000000, 12")[..]),
        ("thin.npy", &npy_header("|u1", "16000000000, 1")),
        ("vast.npy", &npy_header("<f8", "4294967296, 4294967296")),
        ("header.npy", b"\x93NUMPY\x02\x00\xff\xff\xff\xff{"),
        ("images.idx", idx),
        ("header.safetensors", b"\xff\xff\xff\xff\0\0\0\0{}"),
    ] {
        // Under gzip, the size of the file cannot give the lie away.
        for name in [name.into(), format!("{name}.gz")] {
            write_atomically(sandbox.path(&name), |sink| Write::write_all(sink, bytes)).unwrap();
            assert!(
                sandbox
                    .refusal(&format!("score model.npz {name}"))
                    .starts_with(&format!("error: {name}"))
            );
        }
    }
}

#[test]
fn flags() {
    insta::assert_snapshot!(transcript(
        &with_wide_model(),
        &[
            "logz model.npz --runs 1000000000000 --steps 10",
            "logz model.npz --runs 10 --steps 1000000000000",
            "logz model.npz --runs 0 --steps 10",
            "logz model.npz --runs 10",
            "logz model.npz --base data",
            "logz model.npz --method exact --runs 10 --steps 10",
            "logz wide.npz --method exact",
            "logz model.npz --threads 0",
            "logz model.npz --max-time soon",
            "score model.npz rows.csv --log-z nan",
            "score model.npz rows.csv --log-z=-100",
            "score model.npz rows.csv --log-z 1 --method ais",
            "train rows.csv --out new.npz --hidden 0",
            "train rows.csv --out new.npz --hidden 1000000000000",
            "train rows.csv --out new.npz --hidden 22000000",
            "train rows.csv --out new.npz --hidden 4000000",
            "train rows.csv --out new.npz --hidden 2 --filters f.png --image-width 5",
            "train rows.csv --out new.npz --hidden 2 --batch 0",
            "train rows.csv --out new.npz --hidden 2 --epochs 18446744073709551615",
            "train rows.csv --out new.npz --hidden 2 --learning-rate inf",
        ]
    ));
}
