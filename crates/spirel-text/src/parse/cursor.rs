//! Stepping through tokens, and errors at them. A statement ends with its line, unless that ends
//! in a comma or an opening bracket.

use spirel_ir::{Diagnostic, SourceSpan};

use crate::lex::{Lexer, Token, TokenKind};
use crate::scalar::Scalar;

pub(super) type Parsed<T> = Result<T, Error>;

pub(super) struct Error {
    pub(super) start: usize,
    pub(super) message: String,
}

impl Error {
    pub(super) fn diagnostic(self, file: &str, text: &str) -> Diagnostic {
        let start = text[..self.start].rfind(['\n', '\r']).map_or(0, |end| end + 1);
        let line = text[start..].split(['\n', '\r']).next().map(String::from);
        let mut diagnostic = Diagnostic::new(self.message);
        diagnostic.source = Some(SourceSpan {
            file: file.into(),
            line: line_ends(&text[..start]) + 1,
            column: text[start..self.start].chars().count() as u32 + 1,
            text: line,
        });
        diagnostic
    }
}

fn line_ends(text: &str) -> u32 {
    (text.matches(['\n', '\r']).count() - text.matches("\r\n").count()) as u32
}

impl Token<'_> {
    #[cold]
    pub(super) fn error(&self, message: impl Into<String>) -> Error {
        Error { start: self.start, message: message.into() }
    }
}

pub(super) struct Cursor<'a> {
    pub(super) text: &'a str,
    lexer: Lexer<'a>,
    /// The next token. If it starts a line, it is out of reach until [`Self::cross_line`].
    next: Token<'a>,
    previous_end: usize,
    /// An offset whose line number is known, with that number.
    counted: (usize, u32),
}

impl<'a> Cursor<'a> {
    pub(super) fn new(text: &'a str) -> Self {
        let mut lexer = Lexer::new(text);
        Self { text, next: lexer.next(), lexer, previous_end: 0, counted: (0, 1) }
    }

    /// The next token of the statement, or else an empty one of kind `End` just after its last.
    pub(super) fn peek(&self) -> Token<'a> {
        let end = Token { kind: TokenKind::End, text: "", start: self.previous_end, starts_line: true };
        if self.next.starts_line { end } else { self.next }
    }

    /// The token after the next, on any line.
    pub(super) fn peek_second(&self) -> Token<'a> {
        self.lexer.clone().next()
    }

    pub(super) fn advance(&mut self) -> Token<'a> {
        let token = std::mem::replace(&mut self.next, self.lexer.next());
        self.previous_end = token.span().end;
        if token.kind == TokenKind::Symbol && matches!(token.text, "," | "(" | "[" | "#[" | "<") {
            self.cross_line();
        }
        token
    }

    /// Lets the statement go on in the next line, and gives the next token.
    pub(super) fn cross_line(&mut self) -> Token<'a> {
        self.next.starts_line = self.next.kind == TokenKind::End;
        self.next
    }

    /// Checks that the statement has ended, and gives the first token of the next.
    pub(super) fn start_line(&mut self) -> Parsed<Token<'a>> {
        if self.next.starts_line { Ok(self.cross_line()) } else { Err(self.expected("the end of the line")) }
    }

    /// Takes the next token if it is of a kind, on this line or at the start of the next.
    pub(super) fn continuation(&mut self, kind: TokenKind) -> Option<Token<'a>> {
        (self.next.kind == kind).then(|| self.advance())
    }

    pub(super) fn eat(&mut self, text: &str) -> bool {
        let found = self.peek().text == text;
        if found {
            self.advance();
        }
        found
    }

    pub(super) fn expect(&mut self, text: &str) -> Parsed<()> {
        if self.eat(text) { Ok(()) } else { Err(self.expected(&format!("`{text}`"))) }
    }

    /// Takes a closing bracket, which may stand on a line of its own.
    pub(super) fn eat_closing(&mut self, bracket: &str) -> bool {
        self.next.text == bracket && self.advance().text == bracket
    }

    pub(super) fn take(&mut self, kind: TokenKind, what: &str) -> Parsed<Token<'a>> {
        if self.peek().kind == kind { Ok(self.advance()) } else { Err(self.expected(what)) }
    }

    /// Takes a number of a given type, which a suffix may repeat.
    pub(super) fn number(&mut self, scalar: Scalar) -> Parsed<u64> {
        let token = self.take(TokenKind::Number, "a number")?;
        let (digits, suffix) = Scalar::split_suffix(token.text);
        let bits = scalar.read(digits).filter(|_| suffix.is_none_or(|suffix| suffix == scalar));
        bits.ok_or_else(|| token.error(format!("`{}` is not a number of type {scalar}", token.text)))
    }

    pub(super) fn u32(&mut self) -> Parsed<u32> {
        Ok(self.number(Scalar::U32)? as u32)
    }

    #[cold]
    pub(super) fn expected(&self, what: &str) -> Error {
        let token = self.peek();
        token.error(match (token.kind, token.text) {
            (TokenKind::End, _) if self.next.kind == TokenKind::End => {
                format!("expected {what}, found the end of the file")
            }
            (TokenKind::End, _) => format!("expected {what}, found the end of the line"),
            (TokenKind::Symbol, "\"") => "this string does not close on its line".into(),
            (TokenKind::String, _) => format!("expected {what}, found a string"),
            (_, text) => format!("expected {what}, found `{text}`"),
        })
    }

    /// The line of a token. Tokens must be asked about in their order.
    pub(super) fn line_of(&mut self, token: Token<'a>) -> u32 {
        self.counted = (token.start, self.counted.1 + line_ends(&self.text[self.counted.0..token.start]));
        self.counted.1
    }
}
