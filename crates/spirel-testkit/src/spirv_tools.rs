//! SPIRV-Tools and glslang as functions over words.
//!
//! `flags` is always the tool's own command line, split at spaces.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use tempfile::tempdir;

use crate::Tools;

/// The flags of the environment that most tests use: Vulkan 1.2, and so SPIR-V 1.5.
pub const VULKAN: &str = "--target-env vulkan1.2";

/// Runs `spirv-as`.
pub fn assemble(text: &str, flags: &str) -> Result<Vec<u32>> {
    words_of(&convert("spirv-as", flags, "in.spvasm", text.as_bytes())?)
}

/// Runs `spirv-dis`, with friendly names and no header.
pub fn disassemble(words: &[u32]) -> Result<String> {
    let text = convert("spirv-dis", "--no-header", "in.spv", bytemuck::cast_slice(words))?;
    Ok(String::from_utf8_lossy(&text).into_owned())
}

/// Runs `glslang -V`. `stage` is a file extension such as `comp`, `frag` or `rgen`.
pub fn compile_glsl(source: &str, stage: &str, flags: &str) -> Result<Vec<u32>> {
    words_of(&convert("glslang", &format!("-V {flags}"), &format!("in.{stage}"), source.as_bytes())?)
}

/// Runs `spirv-link`.
pub fn link_modules(modules: &[impl AsRef<[u32]>], flags: &str) -> Result<Vec<u32>> {
    let scratch = tempdir()?;
    let names = write_all(modules, scratch.path())?;
    run(tool("spirv-link", flags, scratch.path())?.args(names).args(["-o", "out"]))?;
    read_words(scratch.path().join("out"))
}

/// Reads a binary module without changing its byte order.
pub fn read_words(path: impl AsRef<Path>) -> Result<Vec<u32>> {
    let path = path.as_ref();
    words_of(&fs::read(path).with_context(|| format!("cannot read {}", path.display()))?)
}

/// Runs `spirv-val`. The error holds its complaint.
pub fn validate(words: &[u32], flags: &str) -> Result<()> {
    let scratch = tempdir()?;
    fs::write(scratch.path().join("in.spv"), bytemuck::cast_slice(words))?;
    run(tool("spirv-val", flags, scratch.path())?.arg("in.spv"))
}

/// Validates many modules in one process, and gives a verdict for each.
pub fn validate_all(modules: &[impl AsRef<[u32]>], flags: &str) -> Result<Vec<Result<()>>> {
    let scratch = tempdir()?;
    write_all(modules, scratch.path())?;
    let output = tool("spirv-val", flags, scratch.path())?.arg(".").output()?;
    let complaints = String::from_utf8_lossy(&output.stderr);
    // A validator that crashed, or rejected its flags, has cleared nobody.
    let finished = output.status.code() == Some(1) && complaints.contains(".spv:");
    let suspected =
        |index| !output.status.success() && (!finished || complaints.contains(&format!("/{index}.spv:")));
    let verdict = |(index, words)| if suspected(index) { validate(words, flags) } else { Ok(()) };
    Ok(modules.iter().map(AsRef::as_ref).enumerate().map(verdict).collect())
}

/// Writes modules under their positions, and gives the names of their files.
fn write_all(modules: &[impl AsRef<[u32]>], folder: &Path) -> Result<Vec<String>> {
    let write = |(index, words): (usize, &[u32])| {
        let name = format!("{index}.spv");
        fs::write(folder.join(&name), bytemuck::cast_slice(words))?;
        Ok(name)
    };
    modules.iter().map(AsRef::as_ref).enumerate().map(write).collect()
}

fn convert(name: &str, flags: &str, input_name: &str, input: &[u8]) -> Result<Vec<u8>> {
    let scratch = tempdir()?;
    fs::write(scratch.path().join(input_name), input)?;
    run(tool(name, flags, scratch.path())?.args([input_name, "-o", "out"]))?;
    Ok(fs::read(scratch.path().join("out"))?)
}

fn tool(name: &str, flags: &str, folder: &Path) -> Result<Command> {
    let mut command = Tools::get()?.command(name);
    command.args(flags.split_whitespace()).current_dir(folder);
    Ok(command)
}

fn run(command: &mut Command) -> Result<()> {
    let output =
        command.output().with_context(|| format!("cannot run {}", command.get_program().display()))?;
    let said = [output.stderr, output.stdout].concat();
    ensure!(output.status.success(), "{}\n({})", String::from_utf8_lossy(&said).trim(), output.status);
    Ok(())
}

fn words_of(bytes: &[u8]) -> Result<Vec<u32>> {
    let (words, rest) = bytes.as_chunks();
    ensure!(rest.is_empty(), "{} bytes are not a whole number of words", bytes.len());
    Ok(words.iter().copied().map(u32::from_ne_bytes).collect())
}
