//! `cargo xtask cargo-fuzz`: runs a target of `xtask/fuzz` under cargo-fuzz, seeded from the project's own modules.

use std::fs;

use anyhow::Result;
use spirel::Context;
use spirel_testkit::{find_modules, load_module};

use crate::workspace;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// What to fuzz.
    #[arg(value_parser = ["reader", "parser", "legalize"])]
    target: String,
    /// For how long.
    #[arg(long, default_value_t = 1200)]
    seconds: u32,
}

pub(crate) fn run(args: &Args) -> Result<()> {
    let folder = workspace::target()?.join("cargo-fuzz");
    let corpus = folder.join(&args.target);
    fs::create_dir_all(&corpus)?;
    for (index, path) in find_modules(&[workspace::root().join("tests")])?.iter().enumerate() {
        let (cx, words) = (Context::new(), load_module(path)?);
        let seed = match args.target.as_str() {
            "parser" => spirel::text::print(&cx, &spirel::spv::lower(&cx, &words)?).into_bytes(),
            _ => bytemuck::cast_slice(&words).to_vec(),
        };
        fs::write(corpus.join(format!("seed-{index}")), seed)?;
    }
    // Safe Rust needs no sanitizer, and without one a stable compiler will do.
    let mut cargo = workspace::cargo();
    cargo
        .args([
            "fuzz",
            "run",
            "--fuzz-dir=xtask/fuzz",
            "--sanitizer=none",
            "--codegen-units=16",
            "--target-dir",
        ])
        .arg(&folder);
    cargo.arg(&args.target).arg(&corpus).args([
        "--",
        "-timeout=5",
        "-rss_limit_mb=2000",
        "-max_len=16384",
        "-print_funcs=0",
    ]);
    workspace::run(cargo.arg(format!("-max_total_time={}", args.seconds)))
}
