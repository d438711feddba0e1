//! Showing diagnostics as compilers do.

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use itertools::Itertools;
use spirel_ir::{Diagnostic, SourceSpan};

use crate::{escape_controls, tokens};

/// Whether output may hold terminal colour codes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Color {
    /// Plain text.
    Never,
    /// ANSI escape codes.
    Always,
}

/// A longer call path is shown by its two ends.
const MAX_CALL_PATH: usize = 12;

/// Renders a diagnostic with its source line, instruction, call path and notes, without a final
/// newline. Control characters that came from the module are escaped.
pub fn render(diagnostic: &Diagnostic, color: Color) -> String {
    let mut group = Group::with_title(Level::ERROR.primary_title(escape_controls(&diagnostic.message)));
    if let Some(source) = &diagnostic.source {
        group = with_source(group, source);
    }
    let instruction = diagnostic.instruction.iter().map(|instruction| format!("at `{instruction}`"));
    let notes = instruction.chain(call_path(&diagnostic.call_path)).chain(diagnostic.notes.iter().cloned());
    let group = group.elements(notes.map(|note| Level::NOTE.message(escape_controls(&note))));
    let renderer = if color == Color::Always { Renderer::styled() } else { Renderer::plain() };
    renderer.render(&[group])
}

fn with_source<'a>(group: Group<'a>, source: &SourceSpan) -> Group<'a> {
    let (file, line) = (escape_controls(&source.file), source.line as usize);
    let Some(text) = source.text.as_ref().filter(|text| !text.trim().is_empty()) else {
        let origin = Origin::path(file).line(line);
        return group.element(if source.column > 0 {
            origin.char_column(source.column as usize)
        } else {
            origin
        });
    };
    // The renderer shows ASCII controls as pictures, but lets the others through.
    let text = text.replace(|it: char| it.is_control() && !it.is_ascii(), "\u{fffd}");
    let indent = text.len() - text.trim_start().len();
    let span = match source.column.checked_sub(1).map(|column| text.char_indices().nth(column as usize)) {
        None => indent..text.trim_end().len(),
        Some(None) => text.len()..text.len(),
        Some(Some((start, _))) => {
            let token = tokens(&text[start..]).next().map_or(0..0, |token| token.span());
            start + token.start..start + token.end
        }
    };
    group.element(
        Snippet::source(text).path(file).line_start(line).annotation(AnnotationKind::Primary.span(span)),
    )
}

fn call_path(path: &[String]) -> Option<String> {
    let chain = |names: &[String]| names.iter().map(|name| format!("`{name}`")).join(" -> ");
    let shown = MAX_CALL_PATH / 2;
    Some(match path.len() {
        0 => return None,
        1..=MAX_CALL_PATH => format!("in {}", chain(path)),
        len => {
            format!(
                "in {} -> {} more -> {}",
                chain(&path[..shown]),
                len - 2 * shown,
                chain(&path[len - shown..])
            )
        }
    })
}
