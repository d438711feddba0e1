//! Writing results so that a failure never damages an existing file.

use std::fs::{self, File};
use std::io::{self, ErrorKind, IsTerminal, Write};
use std::iter::successors;
use std::path::{Path, PathBuf};

use crate::report::{Failure, Outcome};

/// Linux gives up on a chain of symbolic links of this length.
const MAX_LINKS: usize = 40;

/// Whether a path stands for standard input or output.
pub(crate) fn is_standard(path: &Path) -> bool {
    path.as_os_str() == "-"
}

/// Writes a module as little-endian words.
pub(crate) fn write_module(path: &Path, mut words: Vec<u32>) -> Outcome {
    if is_standard(path) && io::stdout().is_terminal() {
        return Err(Failure::usage(
            "a SPIR-V binary would garble the terminal: name a file, or use `spirel print`",
        ));
    }
    words.iter_mut().for_each(|word| *word = word.to_le());
    write(path, bytemuck::cast_slice(&words))
}

/// Writes text. Its reader may stop early, as `head` does.
pub(crate) fn write_text(path: &Path, text: &str) -> Outcome {
    match write_bytes(path, text.as_bytes()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(failure(path, &error)),
        _ => Ok(()),
    }
}

/// Writes to standard output for `-`, and else to a file.
pub(crate) fn write(path: &Path, bytes: &[u8]) -> Outcome {
    write_bytes(path, bytes).map_err(|error| failure(path, &error))
}

fn failure(path: &Path, error: &io::Error) -> Failure {
    Failure::io("write", if is_standard(path) { Path::new("standard output") } else { path }, error)
}

fn write_bytes(path: &Path, bytes: &[u8]) -> io::Result<()> {
    if is_standard(path) {
        let mut stdout = io::stdout().lock();
        return stdout.write_all(bytes).and_then(|()| stdout.flush());
    }
    let links: Vec<PathBuf> =
        successors(Some(path.into()), |link: &PathBuf| follow(link)).take(MAX_LINKS).collect();
    let target = links.last().expect("the chain starts with the path");
    // Opening shows that the file may be written, which renaming over it would not check.
    let mut old = match File::options().append(true).open(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return replace(target, bytes, None),
        opened => opened?,
    };
    let metadata = old.metadata()?;
    // `/dev/stdout` leads to an open descriptor, whose holder would not see a new file.
    let is_descriptor = links.iter().any(|link| link.starts_with("/proc") || link.starts_with("/dev/fd"));
    if is_descriptor || !metadata.is_file() {
        return old.write_all(bytes);
    }
    drop(old);
    replace(target, bytes, Some(metadata.permissions()))
}

fn follow(link: &Path) -> Option<PathBuf> {
    Some(link.parent()?.join(fs::read_link(link).ok()?))
}

/// Writes a file beside `target` and renames it into place.
fn replace(target: &Path, bytes: &[u8], permissions: Option<fs::Permissions>) -> io::Result<()> {
    let folder = target.parent().unwrap_or(target);
    // The default would be a file that only its owner can read.
    let create = |path: &Path| File::create_new(path);
    let mut file = tempfile::Builder::new().prefix(".spirel").make_in(folder, create)?;
    if let Some(permissions) = permissions {
        file.as_file().set_permissions(permissions)?;
    }
    file.as_file_mut().write_all(bytes)?;
    file.persist(target)?;
    Ok(())
}
