//! Splitting text into tokens.

use std::ops::Range;

/// The words that can start a line outside a function.
const STATEMENTS: [&str; 21] = [
    "spirel",
    "spirv",
    "capability",
    "extension",
    "import",
    "memory_model",
    "entry_point",
    "execution_mode",
    "source",
    "source_extension",
    "processed",
    "string",
    "type",
    "pointee",
    "const",
    "unused",
    "var",
    "qvar",
    "global",
    "epilogue",
    "fn",
];

/// What a [`Token`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum TokenKind {
    /// A keyword, an opcode, an enumerant or a built-in type: `fn`, `qptr.offset`, `u32`.
    Word,
    /// A number with any sign and suffix: `-1.5e3f32`.
    Number,
    /// A string with its quotes.
    String,
    /// A value of a function: `%sum`.
    Local,
    /// A block: `^exit`.
    Block,
    /// A global, a function, or a declared constant or string: `@main`.
    Global,
    /// A declared type: `$Light`.
    Type,
    /// A bracket, a separator, or a character that has no meaning.
    Symbol,
    /// The end of the text.
    End,
}

/// One token of the text form.
#[derive(Clone, Copy, Debug)]
pub struct Token<'a> {
    /// What it is.
    pub kind: TokenKind,
    /// How it is spelled, with any sigil.
    pub text: &'a str,
    /// The offset of its first byte.
    pub start: usize,
    /// Whether it is the first of its line. The end of the text counts as such.
    pub starts_line: bool,
}

impl Token<'_> {
    /// Its bytes in the text.
    pub fn span(&self) -> Range<usize> {
        self.start..self.start + self.text.len()
    }

    /// Whether it is a word of the text form itself, rather than one of SPIR-V's.
    pub fn is_keyword(&self) -> bool {
        STATEMENTS.contains(&self.text) || matches!(self.text, "loop" | "merge" | "continue" | "at")
    }
}

/// The tokens of any text, without white space and comments. This is for highlighting: it never fails.
pub fn tokens(text: &str) -> impl Iterator<Item = Token<'_>> {
    let mut lexer = Lexer::new(text);
    std::iter::from_fn(move || Some(lexer.next()).filter(|token| token.kind != TokenKind::End))
}

/// Whether a byte can be part of a word or a label.
pub(crate) fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.')
}

#[derive(Clone)]
pub(crate) struct Lexer<'a> {
    text: &'a str,
    position: usize,
}

impl<'a> Lexer<'a> {
    pub(crate) fn new(text: &'a str) -> Self {
        Self { text, position: 0 }
    }

    pub(crate) fn next(&mut self) -> Token<'a> {
        let starts_line = (self.position == 0) | self.skip_blanks();
        let (start, rest) = (self.position, &self.text[self.position..]);
        let (kind, len) = first_token(rest);
        self.position += len;
        Token { kind, text: &rest[..len], start, starts_line: starts_line || kind == TokenKind::End }
    }

    /// Skips white space and comments, and tells whether a line ended among them.
    fn skip_blanks(&mut self) -> bool {
        let mut line_ended = false;
        loop {
            let rest = &self.text[self.position..];
            self.position += match rest.as_bytes() {
                [b' ' | b'\t', ..] => 1,
                [b'\n' | b'\r', ..] => {
                    line_ended = true;
                    1
                }
                [b'/', b'/', ..] => rest.find(['\n', '\r']).unwrap_or(rest.len()),
                _ => match rest.chars().next() {
                    Some(blank) if blank.is_whitespace() => blank.len_utf8(),
                    _ => return line_ended,
                },
            };
        }
    }
}

fn first_token(text: &str) -> (TokenKind, usize) {
    let bytes = text.as_bytes();
    let word = |kind| (kind, word_end(bytes, 1));
    match *bytes {
        [] => (TokenKind::End, 0),
        [b'0'..=b'9', ..] | [b'-', b'0'..=b'9', ..] => (TokenKind::Number, number_end(bytes)),
        [b'a'..=b'z' | b'A'..=b'Z' | b'_', ..] => word(TokenKind::Word),
        [b'%', next, ..] if is_word_byte(next) => word(TokenKind::Local),
        [b'^', next, ..] if is_word_byte(next) => word(TokenKind::Block),
        [b'@', next, ..] if is_word_byte(next) => word(TokenKind::Global),
        [b'$', next, ..] if is_word_byte(next) => word(TokenKind::Type),
        [b'"', ..] => string_end(bytes).map_or((TokenKind::Symbol, 1), |end| (TokenKind::String, end)),
        [b'-', b'>', ..] | [b'#', b'[', ..] => (TokenKind::Symbol, 2),
        _ => (TokenKind::Symbol, text.ceil_char_boundary(1)),
    }
}

fn word_end(bytes: &[u8], start: usize) -> usize {
    start + bytes[start..].iter().take_while(|&&byte| is_word_byte(byte)).count()
}

fn number_end(bytes: &[u8]) -> usize {
    let end = word_end(bytes, 1);
    match bytes[end - 1..] {
        [b'e' | b'E', b'-' | b'+', b'0'..=b'9', ..] => word_end(bytes, end + 1),
        _ => end,
    }
}

/// The end of a string that closes on its own line.
fn string_end(bytes: &[u8]) -> Option<usize> {
    let mut position = 1;
    loop {
        position += match bytes[position..] {
            [] | [b'\n' | b'\r', ..] => return None,
            [b'"', ..] => return Some(position + 1),
            [b'\\', b'"' | b'\\', ..] => 2,
            _ => 1,
        };
    }
}
