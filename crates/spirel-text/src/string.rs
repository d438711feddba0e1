//! Strings of any bytes, spelled so that none can end its quotes or control a terminal.

use std::fmt::Write;

/// Makes text safe to show on a terminal: control and formatting characters become escapes.
pub fn escape_controls(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '"' | '\\' => escaped.push(character),
            _ => push_char(&mut escaped, character),
        }
    }
    escaped
}

/// Appends a string literal. Each further line of the string is a literal on a line of its own.
pub(crate) fn quote(out: &mut String, bytes: &[u8]) {
    out.push('"');
    for (number, line) in bytes.split_inclusive(|&byte| byte == b'\n').enumerate() {
        if number > 0 {
            out.push_str("\"\n    \"");
        }
        for chunk in line.utf8_chunks() {
            chunk.valid().chars().for_each(|character| push_char(out, character));
            for byte in chunk.invalid() {
                put!(out, "\\x{byte:02x}");
            }
        }
    }
    out.push('"');
}

fn push_char(out: &mut String, character: char) {
    match character {
        '\'' => out.push(character),
        _ => out.extend(character.escape_debug()),
    }
}

/// Appends the bytes that a string literal stands for, or gives the offset of a bad escape.
pub(crate) fn unquote(literal: &str, bytes: &mut Vec<u8>) -> Result<(), usize> {
    let mut rest = &literal[1..literal.len() - 1];
    while let Some((plain, escape)) = rest.split_once('\\') {
        bytes.extend_from_slice(plain.as_bytes());
        rest = unescape(escape, bytes).ok_or(literal.len() - escape.len() - 2)?;
    }
    bytes.extend_from_slice(rest.as_bytes());
    Ok(())
}

/// Reads what follows a backslash, and returns the text after that.
fn unescape<'a>(text: &'a str, bytes: &mut Vec<u8>) -> Option<&'a str> {
    let (byte, rest) = match text.split_at_checked(1)? {
        ("n", rest) => (b'\n', rest),
        ("r", rest) => (b'\r', rest),
        ("t", rest) => (b'\t', rest),
        ("\"" | "\\", rest) => (text.as_bytes()[0], rest),
        ("x", rest) => (u8::from_str_radix(rest.get(..2)?, 16).ok()?, &rest[2..]),
        ("u", rest) => {
            let (digits, rest) = rest.strip_prefix('{')?.split_once('}')?;
            let character = char::from_u32(u32::from_str_radix(digits, 16).ok()?)?;
            bytes.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes());
            return Some(rest);
        }
        _ => return None,
    };
    bytes.push(byte);
    Some(rest)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_bytes_come_back_and_none_is_a_control() {
        for seed in 0..2_000 {
            let mut rng = fastrand::Rng::with_seed(seed);
            let mut bytes: Vec<u8> = (0..rng.usize(..8)).map(|_| rng.u8(1..)).collect();
            bytes.extend(format!("{}\u{202e}\\", rng.char('\u{1}'..)).bytes());
            let (mut text, mut back) = (String::new(), Vec::new());
            quote(&mut text, &bytes);
            assert!(!text.contains(|it: char| it == '\u{202e}' || it != '\n' && it.is_control()), "{text:?}");
            crate::tokens(&text).for_each(|token| unquote(token.text, &mut back).unwrap());
            assert_eq!(back, bytes, "{text}");
        }
    }
}
