//! From bytes to text, with a word of advice for files that are something else.

use spirel_ir::{Diagnostic, Diagnostics};

use super::cursor::Error;
use crate::{FORMAT_VERSION, tokens};

/// The text of a file that starts as the text form does, without any byte-order mark.
pub(super) fn decode<'a>(file: &str, bytes: &'a [u8]) -> Result<&'a str, Diagnostics> {
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    let valid = bytes.utf8_chunks().next().map_or("", |chunk| chunk.valid());
    let has_header = tokens(valid).next().map(|token| token.text == "spirel");
    let is_utf16 = matches!(bytes, [0xff, 0xfe, ..] | [0xfe, 0xff, ..]);
    if is_utf16 || has_header == Some(false) || has_header.is_none() && valid.len() == bytes.len() {
        return Err(foreign(file, &String::from_utf8_lossy(bytes), is_utf16).into());
    }
    if valid.len() < bytes.len() {
        let error = Error { start: valid.len(), message: "this byte is not UTF-8".into() };
        let diagnostic = error.diagnostic(file, &String::from_utf8_lossy(bytes));
        return Err(diagnostic
            .with_note("save the file as UTF-8, or write the byte in a string as `\\xNN`")
            .into());
    }
    Ok(valid)
}

fn foreign(file: &str, text: &str, is_utf16: bool) -> Diagnostic {
    let has = |word: &str| text.contains(word);
    let (what, advice) = if is_utf16 {
        ("is UTF-16 text", "save it as UTF-8".into())
    } else if text.trim().is_empty() {
        ("is empty", "a module is a SPIR-V binary, or text as `spirel print` writes it".into())
    } else if text.starts_with("\u{1b}[") {
        ("has terminal colour codes", "print it again with NO_COLOR=1".into())
    } else if has("OpCapability") || has("OpMemoryModel") {
        ("is SPIR-V assembly", format!("assemble it first: spirv-as {file} -o OUT.spv"))
    } else if has("#version") || has("void main") && !has("[numthreads") {
        ("is GLSL source", format!("compile it first: glslang -V {file} -o OUT.spv"))
    } else {
        (
            "is neither a SPIR-V binary nor Spirel's text form",
            format!("the text form starts with `spirel {FORMAT_VERSION}`"),
        )
    };
    Diagnostic::new(format!("{file} {what}")).with_note(advice)
}
