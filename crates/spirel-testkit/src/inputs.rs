//! Test inputs on disk: binaries, assembly and GLSL.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use walkdir::WalkDir;

use crate::{VULKAN, assemble, compile_glsl, read_words};

const GLSL_STAGES: [&str; 14] = [
    "vert", "tesc", "tese", "geom", "frag", "comp", "task", "mesh", "rgen", "rint", "rahit", "rchit",
    "rmiss", "rcall",
];

/// The files under these paths that [`load_module`] reads, in order. There is at least one.
pub fn find_modules(paths: &[impl AsRef<Path>]) -> Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    for entry in paths.iter().flat_map(|path| WalkDir::new(path).sort_by_file_name()) {
        let path = entry?.into_path();
        if path.is_file()
            && (matches!(extension(&path), "spv" | "spvasm") || GLSL_STAGES.contains(&extension(&path)))
        {
            found.push(path);
        }
    }
    ensure!(!found.is_empty(), "found no SPIR-V, assembly or GLSL file");
    Ok(found)
}

/// Reads a `.spv` file, assembles a `.spvasm` file, or compiles GLSL of the stage that the extension names.
///
/// A first line of `; flags: ...` or `// flags: ...` replaces the tool's default flags, [`VULKAN`].
pub fn load_module(path: impl AsRef<Path>) -> Result<Vec<u32>> {
    let path = path.as_ref();
    if extension(path) == "spv" {
        return read_words(path);
    }
    let text = fs::read_to_string(path)?;
    let flags =
        text.lines().next().and_then(|line| line.split_once(" flags: ")).map_or(VULKAN, |(_, flags)| flags);
    match extension(path) {
        "spvasm" => assemble(&text, flags),
        stage => compile_glsl(&text, stage, flags),
    }
}

fn extension(path: &Path) -> &str {
    path.extension().and_then(|extension| extension.to_str()).unwrap_or_default()
}
