//! The text form as HTML, with each use linked to its definition.

use html_escape::encode_text;
use spirel::text::{Token, TokenKind, tokens};

use super::Line;
use crate::highlight::Role;

/// The lines of a printed module. The column's number keeps its anchors apart from the others'.
pub(super) fn lines(text: &str, column: usize) -> Vec<Line> {
    let mut function = 0;
    let convert = |line: &str| {
        function += usize::from(line.starts_with("fn "));
        let tokens: Vec<Token<'_>> = tokens(line).collect();
        let (mut html, mut key, mut end) = (String::new(), String::new(), 0);
        for (position, token) in tokens.iter().enumerate() {
            html += &encode_text(&line[end..token.start]);
            end = token.span().end;
            let scope = if matches!(token.kind, TokenKind::Local | TokenKind::Block) { function } else { 0 };
            html += &markup(token, || {
                let anchor = format!("s{column}-{scope}-{}-{}", token.text.as_bytes()[0], &token.text[1..]);
                let id = if defines(&tokens, position) { format!(" id=\"{anchor}\"") } else { String::new() };
                format!("{id} href=\"#{anchor}\"")
            });
            key += if is_numbered(token) { &token.text[..1] } else { token.text };
            key.push(' ');
        }
        Line { html: html + &encode_text(&line[end..]), key: Some(key) }
    };
    text.lines().map(convert).collect()
}

fn markup(token: &Token<'_>, link: impl FnOnce() -> String) -> String {
    let text = encode_text(token.text);
    match Role::of(token) {
        Some(role) if is_label(token) => format!("<a class=\"{}\"{}>{text}</a>", role.class(), link()),
        Some(role) => format!("<span class=\"{}\">{text}</span>", role.class()),
        None => text.into(),
    }
}

fn is_label(token: &Token<'_>) -> bool {
    matches!(token.kind, TokenKind::Local | TokenKind::Block | TokenKind::Global | TokenKind::Type)
}

/// A label that is only a number shifts whenever an earlier line comes or goes, which is no change.
fn is_numbered(token: &Token<'_>) -> bool {
    is_label(token) && token.text[1..].bytes().all(|byte| byte.is_ascii_digit())
}

fn defines(line: &[Token<'_>], position: usize) -> bool {
    const DECLARING: [&str; 9] =
        ["fn", "var", "qvar", "global", "epilogue", "const", "type", "string", "import"];
    let is_parameter =
        line[position].kind == TokenKind::Local && line.get(position + 1).is_some_and(|it| it.text == ":");
    let is_result = position == 0 && matches!(line[0].kind, TokenKind::Local | TokenKind::Block);
    is_result || position == 1 && DECLARING.contains(&line[0].text) || is_parameter
}
