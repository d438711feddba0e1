//! From debug markers to a line of source text.

use spirv::NonsemanticShaderDebuginfo100Op as DebugOp;

use crate::{Context, ExtSet, Global, Line, Loc, Module, Operand, Str, ValueKind, View};

/// A place in a source file.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SourceSpan {
    /// The name of the file.
    pub file: String,
    /// The line, counted from 1.
    pub line: u32,
    /// The column, counted from 1, or 0 if unknown.
    pub column: u32,
    /// The text of the line, if the source is at hand.
    pub text: Option<String>,
}

impl SourceSpan {
    /// The place that [`Module::source_line`] gives. Finding its text takes a scan of the source.
    pub fn of(cx: &Context, module: &Module, loc: Option<Loc>) -> Option<Self> {
        let Line { file, line, column } = module.source_line(cx, loc)?;
        Some(Self {
            file: cx.text(file).into(),
            line,
            column,
            text: DebugInfo { cx, module }.line_text(file, line),
        })
    }
}

impl Module {
    /// The place that a location names: by `DebugLine`, else by `OpLine`, else the start of its scope.
    pub fn source_line(&self, cx: &Context, loc: Option<Loc>) -> Option<Line> {
        let (info, location) = (DebugInfo { cx, module: self }, cx.location(loc));
        let by_scope = || info.place(*info.node(location.debug_scope?.into())?.1.first()?);
        location.debug_line.and_then(|marker| info.place(marker.into())).or(location.line).or_else(by_scope)
    }
}

/// Reads the nodes that `NonSemantic.Shader.DebugInfo.100` and `OpenCL.DebugInfo.100` number alike.
struct DebugInfo<'a> {
    cx: &'a Context,
    module: &'a Module,
}

impl DebugInfo<'_> {
    fn node(&self, node: Operand) -> Option<(DebugOp, &[Operand])> {
        let view = match node.value()?.kind() {
            ValueKind::Const(marker) => View::of(self.cx[marker].op, &self.cx[marker].operands),
            ValueKind::Global(global) => View::of(self.module[global].op, &self.module[global].operands),
            ValueKind::Inst(_) | ValueKind::Func(_) => return None,
        };
        match view {
            View::Ext { set: ExtSet::SHADER_DEBUG | ExtSet::OPENCL_DEBUG, op, args } => {
                Some((DebugOp::from_u32(op)?, args))
            }
            _ => None,
        }
    }

    /// Where a line marker points, or where a scope starts.
    fn place(&self, node: Operand) -> Option<Line> {
        let (source, line, column) = match self.node(node)? {
            (DebugOp::DebugLine, &[source, line, _, column, ..])
            | (DebugOp::DebugLexicalBlock, &[source, line, column, ..])
            | (DebugOp::DebugFunction, &[_, _, source, line, column, ..]) => (source, line, column),
            _ => return None,
        };
        let (DebugOp::DebugSource, &[Operand::String(file), ..]) = self.node(source)? else { return None };
        Some(Line { file, line: self.number(line)?, column: self.number(column)? })
    }

    /// One set writes a number as a literal, and the other as a constant.
    fn number(&self, operand: Operand) -> Option<u32> {
        operand.literal().or_else(|| self.cx.as_uint(operand.value()?)?.try_into().ok())
    }

    fn line_text(&self, file: Str, line: u32) -> Option<String> {
        let mut sources = self.module.sources.iter().filter(|source| source.file == Some(file));
        let bytes = match sources.find_map(|source| source.text) {
            Some(text) => self.cx[text].to_vec(),
            None => self.debug_source_text(file)?,
        };
        numbered_line(&String::from_utf8_lossy(&bytes), &self.cx.text(file), line).map(String::from)
    }

    /// The text of a `DebugSource` with its continuations, which may cut a character in two.
    fn debug_source_text(&self, file: Str) -> Option<Vec<u8>> {
        let mut nodes = self.module.live_globals().filter_map(|global: Global| self.node(global.into()));
        let start = nodes.find_map(|node| match node {
            (DebugOp::DebugSource, &[Operand::String(name), Operand::String(text)]) if name == file => {
                Some(text)
            }
            _ => None,
        })?;
        let rest = nodes.map_while(|node| match node {
            (DebugOp::DebugSourceContinued, &[Operand::String(text)]) => Some(text),
            _ => None,
        });
        Some([start].into_iter().chain(rest).flat_map(|text| &self.cx[text]).copied().collect())
    }
}

/// The last line of `file` with a number, counting as `#line` directives say. For SPIR-V 1.0 glslang
/// puts comments of its own and `#line 1` before the text.
fn numbered_line<'a>(text: &'a str, file: &str, wanted: u32) -> Option<&'a str> {
    let (mut number, mut is_in_file, mut found) = (1, true, None);
    for line in text.lines() {
        if let Some((next, name)) = line_directive(line) {
            (number, is_in_file) = (next, name.map_or(is_in_file, |name| name == file));
            continue;
        }
        if number == wanted && is_in_file {
            found = Some(line);
        }
        number = number.saturating_add(1);
    }
    found
}

/// The number, and any file name, that a `#line` directive gives the line after it.
fn line_directive(line: &str) -> Option<(u32, Option<&str>)> {
    let rest = line.trim_start().strip_prefix('#')?.trim_start().strip_prefix("line")?;
    Some((rest.split_whitespace().next()?.parse().ok()?, rest.split('"').nth(1)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_are_numbered_as_directives_say() {
        let text = "// OpModuleProcessed client vulkan100\n#line 1\none\ntwo\n#line 1 \"b.h\"\nincluded\n\
            # line 7 \"a.comp\"\r\nseven";
        let lines = [0, 1, 2, 3, 7].map(|number| numbered_line(text, "a.comp", number));
        assert_eq!(lines, [None, Some("one"), Some("two"), None, Some("seven")]);
    }
}
