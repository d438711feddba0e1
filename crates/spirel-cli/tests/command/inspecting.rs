//! Seeing what the stages did: printing, diagnostics, timings and the HTML dump.

use spirel::Stage;
use spirel::text::{TokenKind, tokens};

use crate::shell::{GOOD, Shell};

#[test]
fn the_text_after_each_stage_reads_back_and_verifies() {
    let shell = Shell::new();
    for stage in Stage::ALL {
        shell.succeeds(&format!(
            "spirel print good.spirel --after {stage} -o a; spirel verify a; spirel print a | cmp - a"
        ));
    }
    assert!(shell.succeeds("spirel print good.spirel --after qptr-lower").contains("qvar @data"));
}

#[test]
fn layout_options_reach_the_stages() {
    let shell = Shell::new();
    let module = "spirel 1\ncapability Shader\nentry_point GLCompute, @main, \"main\"\nfn @main() {
        var %v: *Function {bool, bool, *Function u8, u8, f32x4}
        %a: *Function bool = AccessChain %v, 1
        %b: *Function u8 = AccessChain %v, 3
        %c: *Function f32x4 = AccessChain %v, 4
        Store %a, true\nStore %b, 1u8\nStore %c, null<f32x4>\nReturn\n}";
    std::fs::write(shell.path("in"), module).unwrap();
    let offsets = |options: &str| -> Vec<u32> {
        let text = shell.succeeds(&format!("spirel print in --after qptr-lower {options}"));
        text.lines().filter_map(|line| line.split_once("qptr.offset %v, ")?.1.parse().ok()).collect()
    };
    assert_eq!(offsets(""), [1, 8, 12]);
    assert_eq!(offsets("--bool-size 4 --pointer-size 8"), [4, 16, 20]);
    assert_eq!(offsets("--layout-rules std430"), [1, 8, 16]);
}

#[test]
fn a_diagnostic_without_a_source_points_into_the_text_form() {
    let shell = Shell::new();
    let said = shell.fails("spirel verify bad.spirel", 1, "5 |   FunctionCall @again");
    assert!(said.contains("`main` -> `<b>\\u{1b}[2J`") && !said.contains('\u{1b}'), "{said}");
    let said = shell.fails(
        "spirel roundtrip bad.spirel -o bad.spv; spirel legalize bad.spv -o out",
        1,
        "error: bad.spv: ",
    );
    let line =
        shell.succeeds("spirel print bad.spv").lines().position(|it| it.contains("FunctionCall")).unwrap()
            + 1;
    assert!(said.contains(&format!("<spirel print>:{line}:")), "{said}");
}

#[test]
fn colour_follows_the_environment() {
    let shell = Shell::new();
    for command in ["print good.spirel", "verify bad.spirel 2>&1 || true"] {
        let is_colored =
            |settings: &str| shell.succeeds(&format!("{settings} spirel {command}")).contains('\u{1b}');
        assert_eq!(
            ["", "CLICOLOR_FORCE=1", "CLICOLOR_FORCE=1 NO_COLOR=1"].map(is_colored),
            [false, true, false]
        );
    }
    assert_eq!(shell.succeeds("CLICOLOR_FORCE=1 spirel print good.spirel -o a; cat a"), GOOD);
}

#[test]
fn watching_changes_no_output() {
    let shell = Shell::new();
    let table =
        shell.succeeds("spirel legalize good.spirel -o a --timings --verify-each --dump-html page 2>&1");
    let rows: Vec<&str> = table.lines().filter_map(|row| row.split(' ').next()).collect();
    let stages: Vec<&str> = Stage::ALL.iter().map(|stage| stage.name()).collect();
    assert_eq!(rows, [&["read"], &stages[..], &["write", "total"]].concat());
    let explained = shell.succeeds("spirel legalize good.spirel -o b --explain 2>&1");
    assert_eq!(explained, "data at set 0, binding 0 (StorageBuffer): declared type\n");
    shell.succeeds("spirel legalize good.spirel -o c; cmp a c; cmp b c");
}

#[test]
fn a_dump_marks_changes_and_links_each_use_to_one_definition() {
    let page = Shell::new().succeeds("spirel legalize good.spirel -o a --dump-html -");
    let line_with = |text: &str| page.lines().find(|line| line.contains(text)).unwrap();
    assert!(line_with("AccessChain").starts_with("<p class=\"removed\">"));
    assert!(line_with(">qvar<").starts_with("<p class=\"added"));
    assert!(line_with("IAdd").starts_with("<p>"));
    let labels =
        tokens(GOOD).filter(|it| matches!(it.kind, TokenKind::Local | TokenKind::Global | TokenKind::Type));
    assert_eq!(page.matches("href=\"#s0-").count(), labels.count());
    for anchor in page.split("href=\"#").skip(1).filter_map(|rest| rest.split('"').next()) {
        assert_eq!(page.matches(&format!(" id=\"{anchor}\"")).count(), 1, "{anchor}");
    }
}

#[test]
fn a_dump_of_a_failure_has_the_diagnostic_in_place_and_no_markup_from_the_module() {
    let shell = Shell::new();
    shell.fails("cp bad.spirel '<i>'; spirel legalize '<i>' -o a --dump-html page", 1, "recursi");
    let page = shell.succeeds("cat page");
    let (before, _) = page.split_once("<p class=\"diagnostic\">error: ").unwrap();
    assert!(before.lines().rfind(|line| !line.contains("gap")).unwrap().contains("FunctionCall"));
    assert!(page.contains("&lt;b&gt;") && !["<b>", "<i>", "\u{1b}"].iter().any(|raw| page.contains(raw)));
}
