//! The file tests in `tests/files`: a module in the text form, and a snapshot of what becomes of it.

mod directives;

use std::fs;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, anyhow, bail, ensure};
use spirel::text::{self, Color};
use spirel::verify::{Promises, verify};
use spirel::{Context, Diagnostics, Legalizer, Module, Stage, spv};
use spirel_interp::Options;
use spirel_testkit::{Device, validate};

use crate::support::{check_each, files};
use directives::Directives;

#[test]
fn each_matches_its_snapshot_and_computes_the_same() {
    check_each(&selected(), |path| {
        // A pass that panics, like a snapshot that differs, has printed its own account.
        catch_unwind(AssertUnwindSafe(|| FileTest::read(path)?.check())).map_err(|_| {
            anyhow!("see above; if a snapshot changed for the better, run `cargo xtask bless`")
        })?
    });
}

#[test]
#[ignore = "needs SPIRV-Tools and a Vulkan device"]
fn each_legalized_module_is_valid_and_runs() {
    check_each(&selected(), |path| {
        let (test, cx) = (FileTest::read(path)?, Context::new());
        let Directives { stages, target, job, is_refused: false, .. } = &test.directives else {
            return Ok(());
        };
        if stages != Stage::ALL {
            return Ok(());
        }
        let mut module = text::parse(&cx, &test.name, &test.text)?;
        spirel::legalize(&cx, &mut module, target)?;
        let words = spv::lift(&cx, &module)?;
        validate(&words, &test.directives.validator_flags(module.version))?;
        job.as_ref().map_or(Ok(()), |job| job.check(&Device::shared()?.dispatch(&words, job)?))
    });
}

#[test]
fn each_snapshot_has_its_module() {
    check_each(&files("files", "snap"), |path| {
        let test = FileTest::read(&path.with_extension("spirel"))?;
        ensure!(test.directives.has_snapshot, "its module wants no snapshot");
        Ok(())
    });
}

/// Every file test, or those whose paths contain what `ONLY` is set to.
fn selected() -> Vec<PathBuf> {
    let only = std::env::var("ONLY").unwrap_or_default();
    let mut paths = files("files", "spirel");
    paths.retain(|path| path.to_string_lossy().contains(&only));
    assert!(!paths.is_empty(), "no file test has `{only}` in its path");
    paths
}

struct FileTest {
    path: PathBuf,
    name: String,
    text: String,
    directives: Directives,
}

impl FileTest {
    fn read(path: &Path) -> Result<Self> {
        let text = fs::read_to_string(path)?;
        let name = path.file_name().unwrap_or_default().to_string_lossy().into();
        Ok(Self { path: path.into(), name, directives: Directives::of(path, &text)?, text })
    }

    fn check(&self) -> Result<()> {
        let cx = Context::new();
        let snapshot = match (self.run(&cx)?, self.directives.is_refused) {
            (Ok(module), false) => text::print(&cx, &module),
            (Err(diagnostics), true) => rendered(&diagnostics),
            (Ok(module), true) => bail!("it was not refused, but became\n{}", text::print(&cx, &module)),
            (Err(diagnostics), false) => bail!("it was refused\n{}", rendered(&diagnostics)),
        };
        if self.directives.has_snapshot {
            expect_test::expect_file![self.path.with_extension("snap")].assert_eq(&snapshot);
        }
        Ok(())
    }

    /// The outer error is a fault in Spirel, and the inner one a refusal of the module.
    fn run(&self, cx: &Context) -> Result<Result<Module, Diagnostics>> {
        let Directives { stages, target, is_refused, .. } = &self.directives;
        let parse = if *is_refused { text::parse_located } else { text::parse };
        let checked = parse(cx, &self.name, &self.text)
            .and_then(|module| spirel::verify::check_input(cx, &module).map(|()| module));
        let Ok(mut module) = checked else { return Ok(checked) };
        self.check_module(cx, &module, Options::default()).context("before any stage")?;
        let mut legalizer = Legalizer::new(cx, &module, target);
        for (position, &stage) in stages.iter().enumerate() {
            if let Err(refusal) = legalizer.run(stage, &mut module) {
                return Ok(Err(refusal));
            }
            // A stage makes its promises only after those before it.
            let follows_all = Stage::ALL.starts_with(&stages[..=position]);
            let verified =
                verify(cx, &module, if follows_all { stage.promises() } else { Promises::empty() });
            let is_legal = follows_all && position + 1 == Stage::ALL.len();
            verified
                .map_err(|faults| anyhow!(rendered(&faults)))
                .and_then(|()| {
                    self.check_module(cx, &module, Options { adversarial: is_legal, ..Options::default() })
                })
                .with_context(|| format!("after {stage}, in\n{}", text::print(cx, &module)))?;
        }
        Ok(Ok(module))
    }

    /// Checks that a module reads back from its text, and that it computes what the file says.
    fn check_module(&self, cx: &Context, module: &Module, mut options: Options) -> Result<()> {
        let printed = text::print(cx, module);
        let reread = text::parse(cx, "its text", &printed).map_err(|faults| anyhow!(rendered(&faults)))?;
        let reprinted = text::print(cx, &reread);
        ensure!(reprinted == printed, "its text reads back as\n{reprinted}");
        let Some(job) = &self.directives.job else { return Ok(()) };
        options.layout = self.directives.target.layout;
        job.check(&spirel_interp::run(cx, module, job, &options)?)
    }
}

fn rendered(diagnostics: &Diagnostics) -> String {
    diagnostics
        .0
        .iter()
        .map(|diagnostic| text::render(diagnostic, Color::Never) + "\n")
        .collect::<Vec<_>>()
        .join("\n")
}
