//! The shape of the workspace: which crate may depend on which, and what each makes a user compile.

use std::collections::BTreeSet;
use std::process::Command;

use cargo_metadata::{DependencyKind, MetadataCommand, Package};

/// A crate may depend on those of lower layers only.
const LAYERS: [&[&str]; 7] = [
    &["mixwell-core"],
    &["mixwell-markov", "mixwell-diagnostics"],
    &["mixwell-samplers"],
    &["mixwell-ebm", "mixwell-anneal"],
    &["mixwell-io"],
    &["mixwell"],
    &["mixwell-cli"],
];

const COMMAND_LINE: &[&str] = &["anyhow", "clap", "comfy-table", "indicatif", "kuva"];
const FORMATS: &[&str] = &[
    "csv",
    "flate2",
    "matfile",
    "npyz",
    "png",
    "safetensors",
    "zip",
];
const SOLVERS: &[&str] = &["faer", "mixwell-markov", "nalgebra-sparse"];
const MATRICES: &[&str] = &["matrixmultiply", "nalgebra"];

/// What a crate's default features must not bring in, beside [`COMMAND_LINE`].
fn too_heavy_for(name: &str) -> Vec<&'static str> {
    match name {
        "mixwell-core" | "mixwell-diagnostics" => [FORMATS, SOLVERS, MATRICES].concat(),
        "mixwell-samplers" | "mixwell-anneal" => [FORMATS, SOLVERS].concat(),
        "mixwell-markov" | "mixwell-ebm" => FORMATS.to_vec(),
        _ => Vec::new(),
    }
}

/// The crates that are released, which leaves out `xtask` and its parts.
fn product() -> Vec<Package> {
    let metadata = MetadataCommand::new().no_deps().exec().unwrap();
    let (crates, mut packages) = (metadata.workspace_root.join("crates"), metadata.packages);
    packages.retain(|package| package.manifest_path.starts_with(&crates));
    assert!(!packages.is_empty());
    packages
}

fn libraries() -> impl Iterator<Item = String> {
    let names = product()
        .into_iter()
        .map(|package| package.name.to_string());
    names.filter(|name| name != "mixwell-cli")
}

fn may_depend(user: &str, used: &str) -> bool {
    let layer = |name| LAYERS.iter().position(|layer| layer.contains(&name));
    match (layer(user), layer(used)) {
        _ if user == "mixwell-cli" => used == "mixwell",
        (Some(above), Some(below)) => below < above,
        _ => false,
    }
}

/// Names and versions of all that a user of `package` compiles. `cargo metadata` would overstate
/// them, as it merges the features of the whole workspace.
fn tree(package: &str, flags: &[&str]) -> BTreeSet<(String, String)> {
    let output = Command::new(env!("CARGO"))
        .args([
            "tree",
            "--edges=normal",
            "--prefix=none",
            "--package",
            package,
        ])
        .args(flags)
        .output()
        .unwrap();
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    let listing = String::from_utf8(output.stdout).unwrap();
    let entry = |line: &str| {
        let mut words = line.split(' ').map(str::to_owned);
        words.next().zip(words.next()).unwrap()
    };
    let tree: BTreeSet<_> = listing.lines().map(entry).collect();
    assert!(tree.iter().any(|(name, _)| name == package), "{listing}");
    tree
}

#[test]
fn dependencies_point_down_the_layers() {
    for package in product() {
        let user = package.name.as_str();
        assert!(LAYERS.concat().contains(&user), "{user} has no layer");
        for dependency in package.dependencies {
            if dependency.path.is_some() && dependency.kind != DependencyKind::Development {
                let used = &dependency.name;
                assert!(may_depend(user, used), "{user} must not depend on {used}");
            }
        }
    }
}

#[test]
fn the_layer_rule_refuses_upward_and_sideways_dependencies() {
    assert!(may_depend("mixwell-anneal", "mixwell-core"));
    assert!(!may_depend("mixwell-core", "mixwell-anneal"));
    assert!(!may_depend("mixwell-ebm", "mixwell-anneal"));
    assert!(!may_depend("mixwell-cli", "mixwell-core"));
    assert!(!may_depend("mixwell-io", "mixwell-bench"));
}

#[test]
fn a_library_has_one_rand_and_one_nalgebra() {
    for library in libraries() {
        let tree = tree(&library, &["--all-features"]);
        for shared in ["rand", "rand_core", "nalgebra"] {
            let versions: Vec<_> = tree.iter().filter(|(name, _)| name == shared).collect();
            assert!(versions.len() <= 1, "{library} has {versions:?}");
        }
    }
}

#[test]
fn libraries_stay_light() {
    for library in libraries() {
        let unwanted = [COMMAND_LINE, &too_heavy_for(&library)].concat();
        for (name, _) in tree(&library, &[]) {
            assert!(
                !unwanted.contains(&name.as_str()),
                "{library} brings in {name}"
            );
        }
    }
}
