//! Colours for the text form.

use anstyle::{AnsiColor, Style};
use spirel::text::{Token, TokenKind, tokens};

/// What a token is to a reader.
#[derive(Clone, Copy)]
pub(crate) enum Role {
    Keyword,
    Literal,
    Local,
    Block,
    Global,
    Type,
}

impl Role {
    pub(crate) fn of(token: &Token<'_>) -> Option<Self> {
        Some(match token.kind {
            TokenKind::Word if token.is_keyword() => Self::Keyword,
            TokenKind::Number | TokenKind::String => Self::Literal,
            TokenKind::Local => Self::Local,
            TokenKind::Block => Self::Block,
            TokenKind::Global => Self::Global,
            TokenKind::Type => Self::Type,
            _ => return None,
        })
    }

    /// Its class in the style sheet of a dump.
    pub(crate) fn class(self) -> &'static str {
        self.look().0
    }

    fn look(self) -> (&'static str, Style) {
        match self {
            Self::Keyword => ("keyword", Style::new().bold()),
            Self::Literal => ("literal", AnsiColor::Green.on_default()),
            Self::Local => ("local", AnsiColor::Blue.on_default()),
            Self::Block => ("block", AnsiColor::Yellow.on_default()),
            Self::Global => ("global", AnsiColor::Magenta.on_default()),
            Self::Type => ("type", AnsiColor::Cyan.on_default()),
        }
    }
}

/// A printed module with terminal colour codes.
pub(crate) fn colored(text: &str) -> String {
    let (mut colored, mut end) = (String::with_capacity(2 * text.len()), 0);
    for token in tokens(text) {
        if let Some((_, style)) = Role::of(&token).map(Role::look) {
            colored += &format!("{}{style}{}{style:#}", &text[end..token.start], token.text);
            end = token.span().end;
        }
    }
    colored + &text[end..]
}
