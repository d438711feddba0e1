//! The README and `docs/`: every `spirel` command in them runs, and every module in them is sound.
//!
//! A `spirel` block is a whole module. An `sh` block holds commands. In a `console` block each
//! command starts with `$ `, and the lines after it must be in its output in that order, but for `...`.

use std::fs;
use std::path::Path;

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag};
use spirel::text::{self, Color};
use spirel::verify::{Promises, verify};

use crate::shell::Shell;

fn root() -> &'static Path {
    Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../.."))
}

/// The name of each page, with the language and text of its code blocks.
fn pages() -> Vec<(String, Vec<(String, String)>)> {
    let folders =
        [root().into(), root().join("docs")].into_iter().flat_map(|folder| fs::read_dir(folder).unwrap());
    let paths = folders
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.extension().is_some_and(|it| it == "md"));
    paths.map(|path| (path.display().to_string(), blocks(&fs::read_to_string(&path).unwrap()))).collect()
}

fn blocks(page: &str) -> Vec<(String, String)> {
    let events: Vec<Event<'_>> = pulldown_cmark::TextMergeStream::new(Parser::new(page)).collect();
    let block = |pair: &[Event<'_>]| match pair {
        [Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(language))), Event::Text(code)] => {
            Some((language.to_string(), code.to_string()))
        }
        _ => None,
    };
    events.windows(2).filter_map(block).collect()
}

#[test]
fn every_module_parses_and_verifies() {
    let mut count = 0;
    for (page, blocks) in pages() {
        for (_, code) in
            blocks.iter().filter(|(language, code)| language == "spirel" || code.starts_with("spirel 1\n"))
        {
            let cx = spirel::Context::new();
            let checked =
                text::parse_located(&cx, &page, code).and_then(|it| verify(&cx, &it, Promises::empty()));
            checked.unwrap_or_else(|faults| panic!("{}", text::render(&faults.0[0], Color::Never)));
            count += 1;
        }
    }
    assert!(count >= 3, "only {count} modules were found");
}

#[test]
fn every_command_runs_and_says_what_is_shown() {
    let mut count = 0;
    for (page, blocks) in pages() {
        let shell = Shell::new();
        for (command, shown) in blocks.iter().flat_map(|(language, code)| commands(language, code)) {
            check_command(&shell, &page, &command, &shown);
            count += 1;
        }
    }
    assert!(count >= 8, "only {count} commands were found");
}

/// The commands of a block that run `spirel`, each with the lines shown as its output.
fn commands(language: &str, code: &str) -> Vec<(String, Vec<String>)> {
    let mut commands: Vec<(String, Vec<String>)> = Vec::new();
    for line in code.replace("\\\n", " ").lines() {
        match (language, line.strip_prefix("$ "), commands.last_mut()) {
            ("sh", ..) => commands.push((line.into(), Vec::new())),
            ("console", Some(command), _) => commands.push((command.into(), Vec::new())),
            ("console", None, Some((_, shown))) => shown.push(line.trim().into()),
            _ => {}
        }
    }
    for (command, _) in &mut commands {
        let through_cargo = command.starts_with("cargo run") && !command.contains("--example");
        if let Some((_, arguments)) = command.split_once(" -- ").filter(|_| through_cargo) {
            *command = format!("spirel {arguments}");
        }
    }
    commands.retain(|(command, _)| command.starts_with("spirel "));
    commands
}

fn check_command(shell: &Shell, page: &str, command: &str, shown: &[String]) {
    // Copies keep a command from writing into the checkout.
    for word in command.split(' ').filter(|word| word.contains('/') && Path::new(word).is_relative()) {
        let (original, copy) = (root().join(word), shell.path(word));
        if original.exists() && !copy.exists() {
            fs::create_dir_all(copy.parent().unwrap()).unwrap();
            shell.succeeds(&format!("cp -R '{}' '{}'", original.display(), copy.display()));
        }
    }
    let run = shell.run(&format!("exec 2>&1; {command}"));
    let shows_failure = shown.iter().any(|line| line.starts_with("error"));
    assert_eq!(run.status, i32::from(shows_failure), "{page}: {command}\n{}", run.out);
    let mut said = run.out.lines().map(str::trim);
    for line in shown.iter().filter(|line| !matches!(line.as_str(), "" | "...")) {
        assert!(said.any(|it| it == line), "{page}: `{command}` does not say\n{line}\nbut\n{}", run.out);
    }
}
