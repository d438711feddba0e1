//! One self-contained page that shows the stages of a run side by side.

mod align;
mod code;

use std::fmt::Write;

use html_escape::encode_text;
use spirel::text::{Color, Listing, escape_controls, render};
use spirel::{Context, Diagnostic, Module};

use align::Alignment;

/// The module as it was after each stage.
#[derive(Default)]
pub(crate) struct Dump {
    columns: Vec<Column>,
    last_text: String,
}

struct Column {
    title: String,
    /// The stages after it that changed nothing.
    idle_stages: Vec<String>,
    lines: Vec<Line>,
}

struct Line {
    html: String,
    /// What the diff compares, or none for a line of a diagnostic.
    key: Option<String>,
}

impl Dump {
    /// Adds the result of a stage.
    pub(crate) fn add(&mut self, stage: &str, cx: &Context, module: &Module) {
        let text = spirel::text::print(cx, module);
        match self.columns.last_mut() {
            Some(last) if text == self.last_text => last.idle_stages.push(stage.into()),
            _ => self.add_column(stage.into(), code::lines(&text, self.columns.len())),
        }
        self.last_text = text;
    }

    /// Adds the module as a failed stage left it, with each diagnostic under its instruction.
    pub(crate) fn add_failure(
        &mut self,
        stage: &str,
        cx: &Context,
        module: &Module,
        diagnostics: &[Diagnostic],
    ) {
        let listing = Listing::of(cx, module);
        let mut lines = code::lines(listing.text(), self.columns.len());
        let mut placed: Vec<_> =
            diagnostics.iter().map(|it| (listing.line_of(it.site).unwrap_or(0), it)).collect();
        placed.sort_by_key(|&(line, _)| line);
        for (line, diagnostic) in placed.into_iter().rev() {
            let text = render(diagnostic, Color::Never);
            lines.splice(line..line, text.lines().map(|it| Line { html: encode_text(it).into(), key: None }));
        }
        self.add_column(format!("{stage} (failed)"), lines);
    }

    fn add_column(&mut self, title: String, lines: Vec<Line>) {
        self.columns.push(Column { title, idle_stages: Vec::new(), lines });
    }

    /// The page.
    pub(crate) fn page(&self, title: &str) -> String {
        let mut page = String::new();
        self.write_page(&mut page, &encode_text(&escape_controls(title))).expect("a string takes any text");
        page
    }

    fn write_page(&self, page: &mut String, title: &str) -> std::fmt::Result {
        writeln!(
            page,
            "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n<title>{title}</title>"
        )?;
        writeln!(page, "<style>\n{}</style>\n<nav><strong>{title}</strong>", include_str!("html/style.css"))?;
        for (number, column) in self.columns.iter().enumerate() {
            writeln!(page, "<a href=\"#stage{number}\">{}</a>", column.title)?;
        }
        writeln!(page, "<span class=\"added\">new in this stage</span>")?;
        writeln!(page, "<span class=\"removed\">gone in the next</span></nav>\n<main>")?;
        let keys: Vec<Vec<_>> =
            self.columns.iter().map(|it| it.lines.iter().map(|it| &it.key).collect()).collect();
        let alignment = Alignment::of(&keys);
        for (number, column) in self.columns.iter().enumerate() {
            column.write(page, number, &alignment)?;
        }
        writeln!(page, "</main>\n</html>")
    }
}

impl Column {
    fn write(&self, page: &mut String, number: usize, alignment: &Alignment) -> std::fmt::Result {
        write!(page, "<section id=\"stage{number}\"><h2>{}", self.title)?;
        if !self.idle_stages.is_empty() {
            write!(page, " <small>unchanged by {}</small>", self.idle_stages.join(", "))?;
        }
        writeln!(page, "</h2>")?;
        for cell in alignment.column(number) {
            let Some(cell) = cell else {
                writeln!(page, "<p class=\"gap\"></p>")?;
                continue;
            };
            let line = &self.lines[cell.line];
            let class = match (line.key.is_none(), cell.added, cell.removed) {
                (true, ..) => " class=\"diagnostic\"",
                (_, true, true) => " class=\"added removed\"",
                (_, true, false) => " class=\"added\"",
                (_, false, true) => " class=\"removed\"",
                (_, false, false) => "",
            };
            writeln!(page, "<p{class}>{}</p>", line.html)?;
        }
        writeln!(page, "</section>")
    }
}
