//! `cargo xtask package`: each way of getting Spirel gives one that works outside the checkout.
//!
//! The routes through git see the last commit, not the working tree.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use spirel_testkit::{Device, Job, VULKAN, load_module, read_words, validate};

use crate::workspace::{self, cargo};

const SAMPLE: &str = "tests/cases/program-insertion-sort.spvasm";
const VERSION: &str = env!("CARGO_PKG_VERSION");

const USER: &str = r#"
fn main() -> Result<(), Box<dyn std::error::Error>> {
    let cx = spirel::Context::new();
    let mut module = spirel::spv::lower_bytes(&cx, &std::fs::read("in.spv")?)?;
    spirel::legalize(&cx, &mut module, &spirel::Target::default())?;
    let bytes: Vec<u8> = spirel::spv::lift(&cx, &module)?.into_iter().flat_map(u32::to_ne_bytes).collect();
    Ok(std::fs::write("out.spv", bytes)?)
}
"#;

pub(crate) fn run() -> Result<()> {
    let url = format!("file://{}", workspace::root().display());
    let revision =
        workspace::output(Command::new("git").args(["rev-parse", "HEAD"]).current_dir(workspace::root()))?;
    // Cargo takes packages and git checkouts to be immutable, so in a lasting folder it would reuse
    // what an earlier run built. The routes share this one, so that outside dependencies compile once.
    let folder = tempfile::tempdir()?;
    let build = folder.path();
    let (revision, packages) = (revision.trim(), package_all(build)?);

    legalizes_the_sample(|folder| {
        let install =
            ["install", "--debug", "--locked", "--root=.", "--git", &url, "--rev", revision, "spirel-cli"];
        workspace::run(cargo_in(folder, build).args(install))?;
        workspace::run(
            Command::new(folder.join("bin/spirel"))
                .args(["legalize", "in.spv", "-o", "out.spv"])
                .current_dir(folder),
        )
    })
    .context("the command, installed from git")?;

    let from_git = format!("spirel = {{ git = {url:?}, rev = {revision:?} }}");
    legalizes_the_sample(|folder| run_user(folder, build, &from_git)).context("the library, from git")?;

    let patches: String =
        packages.iter().map(|(name, path)| format!("{name} = {{ path = {path:?} }}\n")).collect();
    let from_packages = format!("spirel = {VERSION:?}\n[patch.crates-io]\n{patches}");
    legalizes_the_sample(|folder| run_user(folder, build, &from_packages))
        .context("the library, from its packages")?;
    println!("{} crates are packaged, and all three routes legalize {SAMPLE}", packages.len());
    Ok(())
}

/// Packages and builds every published crate, and says where each is unpacked.
fn package_all(build: &Path) -> Result<Vec<(String, PathBuf)>> {
    let names = workspace::published()?;
    let chosen = names.iter().flat_map(|name| ["--package", name]);
    workspace::run(cargo().args(["package", "--allow-dirty", "--target-dir"]).arg(build).args(chosen))?;
    let unpacked = |name: String| {
        let folder = build.join(format!("package/{name}-{VERSION}"));
        ensure!(!folder.join("tests").exists(), "the package of {name} holds tests");
        Ok((name, folder))
    };
    names.into_iter().map(unpacked).collect()
}

/// Hands a route an empty folder with `in.spv`, and judges the `out.spv` that it leaves.
fn legalizes_the_sample(route: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
    let (folder, sample) = (tempfile::tempdir()?, workspace::root().join(SAMPLE));
    fs::write(folder.path().join("in.spv"), bytemuck::cast_slice(&load_module(&sample)?))?;
    route(folder.path())?;
    let (legal, job) =
        (read_words(folder.path().join("out.spv"))?, Job::load(sample.with_extension("json"))?);
    validate(&legal, VULKAN)?;
    job.check(&Device::shared()?.dispatch(&legal, &job)?)
}

fn run_user(folder: &Path, build: &Path, dependencies: &str) -> Result<()> {
    let manifest = format!("[package]\nname = \"user\"\nedition = \"2024\"\n[dependencies]\n{dependencies}");
    fs::create_dir(folder.join("src"))?;
    fs::write(folder.join("src/main.rs"), USER)?;
    fs::write(folder.join("Cargo.toml"), manifest)?;
    workspace::run(cargo_in(folder, build).args(["run", "--quiet"]))
}

fn cargo_in(folder: &Path, build: &Path) -> Command {
    let mut command = cargo();
    command.current_dir(folder).env("CARGO_TARGET_DIR", build);
    command
}
