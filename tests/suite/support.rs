//! What the topics share.

use std::path::{Path, PathBuf};

use anyhow::Result;
use walkdir::WalkDir;

/// The files with this extension under a folder of `tests/`, in order. There is at least one.
pub(crate) fn files(folder: &str, extension: &str) -> Vec<PathBuf> {
    let walk = WalkDir::new(Path::new(env!("CARGO_MANIFEST_DIR")).join(folder)).sort_by_file_name();
    let paths = walk.into_iter().map(|entry| entry.expect("the folder is readable").into_path());
    let found: Vec<_> = paths.filter(|path| path.extension().is_some_and(|it| it == extension)).collect();
    assert!(!found.is_empty(), "no .{extension} file under tests/{folder}");
    found
}

/// Checks every file, and then fails with all of the errors at once.
pub(crate) fn check_each(paths: &[PathBuf], check: impl Fn(&Path) -> Result<()>) {
    let failure = |path: &PathBuf| Some(format!("{}: {:#}", path.display(), check(path).err()?));
    let failures: Vec<_> = paths.iter().filter_map(failure).collect();
    assert!(failures.is_empty(), "{} of {} failed:\n{}", failures.len(), paths.len(), failures.join("\n"));
}
