//! `cargo xtask roundtrip`: takes valid modules through the library, and has outsiders judge the result.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Context as _, Result, ensure};
use spirel::{Context, Target};
use spirel_testkit::{find_modules, load_module, validate};

use crate::compare::{Agreement, Pointers, compare};
use crate::{batch, workspace};

/// The rules of `spirv-val`, strictest first. A result must meet the first that its input does.
pub(crate) const RULES: [&str; 3] =
    ["--target-env vulkan1.4", "--target-env vulkan1.4 --scalar-block-layout", NOT_VULKAN];
const NOT_VULKAN: &str = "--scalar-block-layout";

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Files or folders of .spv, .spvasm and GLSL [default: tests/corpus]
    paths: Vec<PathBuf>,
    /// Also legalize, and so go through qptr, each module that is valid for Vulkan.
    #[arg(long)]
    qptr: bool,
    /// Also print each module in the text form and parse it back.
    #[arg(long)]
    text: bool,
}

pub(crate) fn run(args: &Args) -> Result<()> {
    let own = [workspace::root().join("tests/corpus")];
    let paths = find_modules(if args.paths.is_empty() { &own } else { &args.paths[..] })?;
    let rewritten = AtomicUsize::new(0);
    let count =
        |agreement| _ = rewritten.fetch_add(usize::from(agreement == Agreement::Accesses), Ordering::Relaxed);
    let verdict =
        batch::check_all(&paths, |path| path.display().to_string(), |path| check(path, args).map(count));
    if args.qptr {
        println!("{} had functions rewritten, and were compared by what they access", rewritten.into_inner());
    }
    verdict
}

fn check(path: &Path, args: &Args) -> Result<Agreement> {
    let input = load_module(path).context("unreadable input")?;
    let met = |rules| validate(&input, rules).map(|()| rules);
    let [strict, scalar, any] = RULES;
    let rules = met(strict).or_else(|_| met(scalar)).or_else(|_| met(any)).context("invalid input")?;
    let pointers = if args.qptr && rules != NOT_VULKAN { Pointers::Rebuilt } else { Pointers::Kept };
    let output = trip(&input, pointers, args.text)?;
    validate(&output, rules).context("invalid output")?;
    let agreement = compare(&input, &output, pointers)?;
    ensure!(trip(&input, pointers, args.text)? == output, "the output is not deterministic");
    ensure!(
        pointers == Pointers::Rebuilt || trip(&output, pointers, args.text)? == output,
        "a second trip changes the module"
    );
    Ok(agreement)
}

fn trip(words: &[u32], pointers: Pointers, text: bool) -> Result<Vec<u32>> {
    let cx = Context::new();
    let mut module = spirel::spv::lower(&cx, words).context("refused by lower")?;
    if text {
        let printed = spirel::text::print(&cx, &module);
        module = spirel::text::parse(&cx, "its text", printed).context("refused by the parser")?;
    }
    if pointers == Pointers::Rebuilt {
        spirel::legalize(&cx, &mut module, &Target::default()).context("refused by legalize")?;
    }
    spirel::spv::lift(&cx, &module).context("refused by lift")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    #[ignore = "needs SPIRV-Tools and glslang"]
    fn the_corpus_survives_a_round_trip() -> Result<()> {
        run(&Args { paths: Vec::new(), qptr: false, text: false })
    }

    #[test]
    #[ignore = "needs SPIRV-Tools and glslang"]
    fn the_corpus_survives_qptr() -> Result<()> {
        run(&Args { paths: Vec::new(), qptr: true, text: false })
    }

    #[test]
    #[ignore = "needs SPIRV-Tools and glslang"]
    fn the_corpus_survives_the_text_form() -> Result<()> {
        run(&Args { paths: Vec::new(), qptr: false, text: true })
    }
}
