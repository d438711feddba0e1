//! Reading the text form. It gives the same guarantees as lowering a binary: operands follow the
//! grammar, every handle is defined, and types nest within the limit. The verifier checks the rest.

mod attrs;
mod branches;
mod cursor;
mod decls;
mod function;
mod header;
mod operands;
mod source;
mod types;
mod values;

use rustc_hash::{FxHashMap, FxHashSet};
use spirel_ir::{
    Attrs, Context, Diagnostics, Function, GlobalData, Module, Op, Operand, Source, Str, Type, Version,
};

use crate::lex::{Token, TokenKind, tokens};
use cursor::{Cursor, Parsed};

/// Parses a module. `file` names the text in a diagnostic.
pub fn parse(cx: &Context, file: &str, text: impl AsRef<[u8]>) -> Result<Module, Diagnostics> {
    let text = source::decode(file, text.as_ref())?;
    Parser::new(cx, text, None).run().map_err(|error| error.diagnostic(file, text).into())
}

/// Parses a module as [`parse`] does, but embeds the text as its source, and gives whatever has no
/// location that of its own line. The diagnostics of later passes then point into the text.
pub fn parse_located(cx: &Context, file: &str, text: impl AsRef<[u8]>) -> Result<Module, Diagnostics> {
    let (text, name) = (source::decode(file, text.as_ref())?, cx.str(file));
    let mut module = Parser::new(cx, text, Some(name)).run().map_err(|error| error.diagnostic(file, text))?;
    module.sources.push(Source { language: 0, version: 0, file: Some(name), text: Some(cx.str(text)) });
    Ok(module)
}

struct Parser<'a> {
    cx: &'a Context,
    at: Cursor<'a>,
    module: Module,
    /// What each `@` and `$` label, and each built-in type's name, stands for.
    items: FxHashMap<&'a str, Operand>,
    /// Globals, functions and forward pointers that can be used but still lack their definition.
    pending: FxHashMap<Operand, Token<'a>>,
    /// What the module lists already.
    declared: FxHashSet<Operand>,
    /// How deeply the type or constant being read is written inside others.
    nesting: usize,
    /// The file that stands in for missing locations.
    own_file: Option<Str>,
    body: Option<function::Body<'a>>,
}

impl<'a> Parser<'a> {
    fn new(cx: &'a Context, text: &'a str, own_file: Option<Str>) -> Self {
        let (items, pending, declared) = Default::default();
        let module = Module::new(Version(1, 5));
        Self { cx, at: Cursor::new(text), module, items, pending, declared, nesting: 0, own_file, body: None }
    }

    fn run(mut self) -> Parsed<Module> {
        self.format_version()?;
        self.reserve_handles();
        while self.at.start_line()?.kind != TokenKind::End {
            self.statement()?;
        }
        match self.pending.values().min_by_key(|label| label.start) {
            Some(label) if label.kind == TokenKind::Type => {
                Err(label.error(format!("`{}` needs a `pointee` line", label.text)))
            }
            Some(label) => Err(label.error(format!("`{}` is not defined", label.text))),
            None => Ok(self.module),
        }
    }

    /// Gives every global and function its handle, since they may be used before they are defined.
    fn reserve_handles(&mut self) {
        let mut start = 0;
        for line in self.at.text.split(['\n', '\r']) {
            let mut words = tokens(line);
            if let Some(keyword @ ("fn" | "var" | "qvar" | "global" | "epilogue")) =
                words.next().map(|it| it.text)
                && let Some(label) = words.next().filter(|it| it.kind == TokenKind::Global)
                && !self.items.contains_key(label.text)
            {
                let empty = GlobalData {
                    op: Op::Nop.into(),
                    ty: None,
                    attrs: Attrs::NONE,
                    operands: [].into_iter().collect(),
                };
                let item = match keyword {
                    "fn" => self.module.funcs.push(Function::new(Type::QPTR)).into(),
                    _ => self.module.globals.push(empty).into(),
                };
                self.items.insert(label.text, item);
                self.pending.insert(item, Token { start: start + label.start, ..label });
            }
            start += line.len() + 1;
        }
    }

    fn statement(&mut self) -> Parsed<()> {
        let keyword = self.at.take(TokenKind::Word, "a declaration")?;
        match keyword.text {
            "spirv" => self.version(),
            "capability" => self.capabilities(),
            "extension" => self.string().map(|name| self.module.extensions.push(name)),
            "import" => self.import(),
            "memory_model" => self.memory_model(),
            "entry_point" => self.entry_point(),
            "execution_mode" => self.execution_mode(),
            "source" => self.source(),
            "source_extension" => self.string().map(|name| self.module.source_extensions.push(name)),
            "processed" => self.string().map(|name| self.module.processes.push(name)),
            "string" => self.string_declaration(),
            "type" => self.type_declaration(),
            "pointee" => self.pointee(),
            "const" => self.constant_declaration(),
            "unused" => self.unused(),
            "var" | "qvar" | "global" | "epilogue" => self.global(keyword),
            "fn" => self.function(keyword),
            other => Err(keyword.error(format!("`{other}` does not start a declaration"))),
        }
    }
}
