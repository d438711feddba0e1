//! Running a command on one module, or on a folder of them in parallel.

use std::fs;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};

use indicatif::{ProgressBar, ProgressStyle};
use rayon::prelude::*;
use spirel::Diagnostic;
use walkdir::WalkDir;

use crate::input::Input;
use crate::output::{is_standard, write_module};
use crate::report::{Failure, Outcome};

/// The paths of a command that turns each module into another.
#[derive(clap::Args)]
pub(crate) struct Files {
    /// A SPIR-V binary, a file in the text form, a folder of them, or `-` for standard input
    pub(crate) input: PathBuf,
    /// The file or folder to write, or `-` for standard output
    #[arg(short, long)]
    pub(crate) output: PathBuf,
}

impl Files {
    /// Writes what `convert` makes of the input, or of each module in it if it is a folder.
    pub(crate) fn convert(&self, convert: impl Fn(&Input) -> Outcome<Vec<u32>> + Sync) -> Outcome {
        if !is_folder(&self.input) {
            return write_module(&self.output, convert(&Input::read(&self.input)?)?);
        }
        if is_standard(&self.output) || self.output.is_file() {
            return Err(Failure::usage("the input is a folder, so the output must be one too"));
        }
        each_in_folder(&self.input, |path| {
            let words = convert(&Input::read(path)?)?;
            let output = self.output_for(path)?;
            let folder = output.parent().expect("it is inside the output folder");
            fs::create_dir_all(folder).map_err(|error| Failure::io("create", folder, &error))?;
            write_module(&output, words)
        })
    }

    /// Checks the options that name further files to write about one module.
    pub(crate) fn check_companions(&self, options: &[(&str, &Option<PathBuf>)]) -> Outcome {
        let identity = |path: &Path| fs::canonicalize(path).or_else(|_| std::path::absolute(path)).ok();
        let mut taken = vec![("--output", identity(&self.output))];
        taken.extend((!is_standard(&self.input)).then(|| ("the input", identity(&self.input))));
        for (option, path) in options.iter().filter_map(|(option, path)| Some((*option, path.as_deref()?))) {
            if is_folder(&self.input) {
                return Err(Failure::usage(format!(
                    "{option} describes one module, but the input is a folder"
                )));
            }
            let own = identity(path);
            if let Some((other, _)) = taken.iter().find(|(_, known)| *known == own) {
                return Err(Failure::usage(format!("{option} and {other} name the same file")));
            }
            taken.push((option, own));
        }
        Ok(())
    }

    fn output_for(&self, path: &Path) -> Outcome<PathBuf> {
        let binary = path.with_extension("spv");
        if !has_extension(path, "spv") && binary.exists() {
            let (path, binary) = (path.display(), binary.display());
            return Err(Diagnostic::new(format!("{path} would have the same output as {binary}")).into());
        }
        Ok(self.output.join(binary.strip_prefix(&self.input).expect("it was found in the input folder")))
    }
}

pub(crate) fn is_folder(path: &Path) -> bool {
    !is_standard(path) && path.is_dir()
}

/// Runs `work` on the input, or on each module in it if it is a folder.
pub(crate) fn each_module(input: &Path, work: impl Fn(&Path) -> Outcome + Sync) -> Outcome {
    if is_folder(input) { each_in_folder(input, work) } else { work(input) }
}

/// Runs `work` on every module under a folder. One failure does not stop the rest.
fn each_in_folder(folder: &Path, work: impl Fn(&Path) -> Outcome + Sync) -> Outcome {
    let found = modules_in(folder);
    if found.is_empty() {
        return Err(Diagnostic::new(format!("no .spv or .spirel file is in {}", folder.display())).into());
    }
    let style = ProgressStyle::with_template("{wide_bar} {pos}/{len}, {eta} left").expect("a valid template");
    let bar = ProgressBar::new(found.len() as u64).with_style(style);
    let total = found.len();
    let outcomes = found
        .into_par_iter()
        .map(|path| path.and_then(|path| contained(&path, &work)))
        .inspect(|_| bar.inc(1));
    let failures: Vec<Failure> = outcomes.filter_map(Result::err).collect();
    bar.finish_and_clear();
    if failures.is_empty() {
        return Ok(());
    }
    let summary = Diagnostic::new(format!("{} of {total} modules failed", failures.len()));
    Err(spirel::Diagnostics(failures.into_iter().flat_map(|it| it.diagnostics).chain([summary]).collect())
        .into())
}

/// A broken invariant must not lose the other modules' results, nor leave it open which one met it.
fn contained(path: &Path, work: impl Fn(&Path) -> Outcome) -> Outcome {
    catch_unwind(AssertUnwindSafe(|| work(path))).unwrap_or_else(|_| {
        Err(Diagnostic::new(format!("{}: Spirel panicked, which is a bug in Spirel", path.display())).into())
    })
}

fn modules_in(folder: &Path) -> Vec<Outcome<PathBuf>> {
    let is_module =
        |path: &Path| (has_extension(path, "spv") || has_extension(path, "spirel")) && !path.is_dir();
    let entries = WalkDir::new(folder).sort_by_file_name().into_iter().map(|entry| match entry {
        Ok(entry) => Ok(entry.into_path()),
        Err(error) => Err(Diagnostic::new(error.to_string()).into()),
    });
    entries.filter(|entry: &Outcome<PathBuf>| entry.as_deref().ok().is_none_or(is_module)).collect()
}

fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|it| it.eq_ignore_ascii_case(extension))
}
