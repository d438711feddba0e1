//! The direction of dependencies between the crates.

use std::collections::BTreeSet;

use anyhow::Result;

use crate::workspace;

/// A published crate may depend only on those before it.
const LAYERS: [&str; 17] = [
    "spirel-grammar",
    "spirel-ir",
    "spirel-spv",
    "spirel-text",
    "spirel-layout",
    "spirel-flow",
    "spirel-verify",
    "spirel-qptr",
    "spirel-opt",
    "spirel-handles",
    "spirel-retarget",
    "spirel-qptr-lift",
    "spirel-kernel",
    "spirel-link",
    "spirel-front",
    "spirel",
    "spirel-cli",
];
const FORMATS: [&str; 2] = ["spirel-spv", "spirel-text"];
/// The crates that may know a file format. The rest see only the IR.
const READERS: [&str; 4] = ["spirel-spv", "spirel-text", "spirel", "spirel-cli"];

/// Everything that building these packages compiles, they themselves included.
fn closure(arguments: &str) -> Result<BTreeSet<String>> {
    let tree =
        workspace::output(workspace::cargo().args(["tree", "--prefix=none"]).args(arguments.split(' ')))?;
    Ok(tree
        .lines()
        .filter_map(|line| line.split(' ').next())
        .filter(|name| !name.is_empty())
        .map(str::to_owned)
        .collect())
}

fn needs(package: &str) -> Result<BTreeSet<String>> {
    closure(&format!("--edges=normal,build --package {package}"))
}

#[test]
fn dependencies_point_one_way() -> Result<()> {
    for package in workspace::published()? {
        let layer = LAYERS
            .iter()
            .position(|&name| name == package)
            .unwrap_or_else(|| panic!("{package} has no layer"));
        for needed in needs(&package)?.iter().map(String::as_str).filter(|name| name.starts_with("spirel")) {
            assert!(LAYERS[..=layer].contains(&needed), "{package} depends on {needed}");
            assert!(
                READERS.contains(&&*package) || !FORMATS.contains(&needed),
                "{package} depends on {needed}"
            );
        }
    }
    Ok(())
}

#[test]
fn the_judges_are_independent_of_what_they_judge() -> Result<()> {
    assert_eq!(needs("spirel-testkit")?.iter().filter(|name| name.starts_with("spirel")).count(), 1);
    assert!(!needs("spirel-interp")?.contains("spirel-layout"));
    Ok(())
}

#[test]
fn the_library_leaves_out_what_only_the_command_needs() -> Result<()> {
    let library = needs("spirel")?;
    for name in ["anyhow", "clap", "indicatif", "rayon", "tempfile", "walkdir"] {
        assert!(!library.contains(name), "spirel depends on {name}");
    }
    Ok(())
}

#[test]
fn no_default_build_has_the_peer() -> Result<()> {
    assert!(!closure("--workspace")?.contains("spirt"));
    Ok(())
}
