//! The printer, the parser and the renderer, as a user of the crate meets them.

use expect_test::{Expect, expect};
use spirel_ir::{Context, Diagnostic, Diagnostics, Module, Op, Operand, Site, SourceSpan};
use spirel_text::{Color, Listing, parse, parse_located, print, render};

const CORNERS: &str = include_str!("corners.spirel");

fn reprinted(text: impl AsRef<[u8]>) -> Result<String, Diagnostics> {
    let cx = Context::new();
    Ok(print(&cx, &parse(&cx, "test", text)?))
}

fn refusal(text: impl AsRef<[u8]>) -> Diagnostic {
    reprinted(text).expect_err("it should be refused").0.remove(0)
}

fn check_rendered(diagnostic: &Diagnostic, expected: Expect) {
    expected.assert_eq(&render(diagnostic, Color::Never));
}

/// A diagnostic at the first instruction with an opcode.
fn fault_at(cx: &Context, module: &Module, op: Op) -> Diagnostic {
    let mut sites = module.functions().flat_map(|(func, function)| {
        function.all_insts().filter(|(_, data)| data.op == op).map(move |(inst, _)| Site::Inst(func, inst))
    });
    Diagnostic::new("a fault").at(cx, module, sites.next().unwrap())
}

#[test]
fn every_corner_prints_as_it_is_written() {
    expect_test::expect_file!["corners.spirel"].assert_eq(&reprinted(CORNERS).unwrap());
}

#[test]
fn an_implied_type_counts_as_used() {
    assert!(!reprinted("spirel 1\nglobal @none = debug.InfoNone").unwrap().contains("unused"));
}

#[test]
fn the_way_a_file_is_saved_makes_no_difference() {
    let variants = [
        CORNERS.replace('\n', "\r\n"),
        CORNERS.replace('\n', "\r"),
        CORNERS.replace('\n', " // note\n\n"),
        CORNERS.replace("\n  ", "\n\t"),
        CORNERS.trim_end().into(),
        format!("\u{feff}// A title.\n{CORNERS}"),
    ];
    for variant in variants {
        assert_eq!(reprinted(variant).unwrap(), CORNERS);
    }
}

#[test]
fn other_kinds_of_file_are_recognised() {
    let utf16: Vec<u8> = "\u{feff}spirel 1".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let files: [(&[u8], &str, &str); 6] = [
        (b"// A shader.\n#version 450\nvoid main() {}", "test is GLSL source", "glslang"),
        (b"; SPIR-V\n  OpCapability Shader", "test is SPIR-V assembly", "spirv-as"),
        (b"\x1b[1mspirel\x1b[0m 1", "test has terminal colour codes", "NO_COLOR"),
        (&utf16, "test is UTF-16 text", "UTF-8"),
        (b" \n", "test is empty", "spirel print"),
        (b"spirel 1\n// \xe9\n", "this byte is not UTF-8", "UTF-8"),
    ];
    for (bytes, message, advice) in files {
        let diagnostic = refusal(bytes);
        assert_eq!(diagnostic.message, message);
        assert!(diagnostic.notes[0].contains(advice), "{diagnostic}");
    }
}

#[test]
fn each_error_is_named_at_its_place() {
    // The caret belongs where the `¦` is.
    let declarations = [
        ("capability Shader ¦Int8", "expected the end of the line, found `Int8`"),
        ("capability ¦Shadder", "`Shadder` is not a Capability"),
        ("spirv ¦1.7", "SPIR-V 1.7 is not supported, only 1.0 to 1.6"),
        ("extension ¦\"open", "this string does not close on its line"),
        ("extension ¦\"a\\x00\"", "a SPIR-V string cannot hold a zero byte"),
        ("type $A = [¦$B]\ntype $B = u32", "`$B` is not defined above"),
        ("type $A = u32\ntype ¦$A = f32", "`$A` is defined twice"),
        ("type ¦$P = forward Function", "`$P` needs a `pointee` line"),
        ("const @c: u8 = Constant ¦256", "`256` is not a number of type u8"),
        ("const @c: u32 = ¦IAdd 1, 2", "`IAdd` does not make a constant"),
        ("var @v: ¦u32", "a variable has a pointer type, such as `*Function u32`"),
        ("var @v: *Private u32 #[Offset¦]", "expected `(` and an operand, found `]`"),
        ("var @f: *Private u32\nfn ¦@f()", "`@f` is defined twice"),
        ("global @g = ¦Return", "`Return` cannot be a global"),
        ("fn @f() {\n Return\n¦", "expected an instruction, found the end of the file"),
    ];
    let instructions = [
        ("%y: u32 = IAdd %x¦", "expected `,` and an operand, found the end of the line"),
        ("%y: u32 = Not %x¦, %x", "there are too many operands"),
        ("%y = ¦Not %x", "`Not` needs a result and its type, as in `%x: u32 = Not`"),
        ("%y = ¦Store %x, %x", "`Store` has no result"),
        ("%y: u32 = ¦OpNot %x", "`OpNot` is written `Not`"),
        ("¦%x: u32 = Not 1", "`%x` is defined twice"),
        ("%y: ¦[u32; %x] = Undef", "this cannot depend on a value of a function"),
        ("%y: u32 = ¦Phi", "`Phi` is not an instruction here: give the block a parameter"),
        ("^entry:\n¦^next:", "the block before this has no terminator"),
        ("Branch ¦^nowhere\n^next:", "`^nowhere` is not defined"),
        ("Branch ¦^next\n^next(%y: u32):", "`^next` takes 1 argument, but is given 0"),
        (
            "BranchConditional true, ^a(1), ¦^a(2)",
            "edges from one block to another must pass the same arguments",
        ),
        ("Switch ¦%y, ^a, 1: ^a\n^a:\n%y: u64 = Undef", "a selector must be an integer as wide as its cases"),
    ];
    let in_function =
        instructions.map(|(line, message)| (format!("fn @f(%x: u32) {{\n{line}\nReturn\n}}"), message));
    for (marked, message) in
        declarations.map(|(line, message)| (line.into(), message)).into_iter().chain(in_function)
    {
        let marked = format!("spirel 1\n{marked}");
        let diagnostic = refusal(marked.replace('¦', ""));
        let before = marked.split('¦').next().unwrap().trim_end_matches(if marked.ends_with('¦') {
            "\n"
        } else {
            "\0"
        });
        let place = (before.split('\n').count(), before.rsplit('\n').next().unwrap().len() + 1);
        let source = diagnostic.source.unwrap();
        assert_eq!((&*diagnostic.message, (source.line as usize, source.column as usize)), (message, place));
    }
}

#[test]
fn nesting_is_limited() {
    let written = format!("spirel 1\ntype $T = {}u32{}", "[".repeat(100_000), "]".repeat(100_000));
    assert!(refusal(written).message.contains("nested more than"));
    let chain = |length: usize| {
        let links: String =
            (0..length).map(|link| format!("type ${} = {{${link}, ${link}}}\n", link + 1)).collect();
        format!("spirel 1\ntype $0 = u32\n{links}")
    };
    assert!(refusal(chain(600)).message.contains("nest more than 512 deep"));
    assert!(reprinted(chain(500)).unwrap().len() < 20_000, "a doubling type must not be spelled out");
}

#[test]
fn text_grows_linearly_with_nested_constructs() {
    let size = |depth: usize| {
        let opens = (0..depth)
            .map(|it| format!("^{it}:\nBranchConditional true, ^{}, ^m{it} merge ^m{it}\n", it + 1));
        let closes = (0..depth).rev().map(|it| format!("Branch ^m{it}\n^m{it}:\n"));
        let body: String = opens.chain([format!("^{depth}:\n")]).chain(closes).collect();
        reprinted(format!("spirel 1\nfn @f() {{\n{body}Return\n}}")).unwrap().len()
    };
    assert!(size(5_000) < 11 * size(500));
}

#[test]
fn damaged_text_gives_an_error_or_reads_back() {
    let words: Vec<&str> = spirel_text::tokens(CORNERS).map(|token| token.text).collect();
    let spans: Vec<_> = spirel_text::tokens(CORNERS).map(|token| token.span()).collect();
    let mut accepted = 0;
    for seed in 0..2_000 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut text = String::from(CORNERS);
        text.replace_range(
            rng.choice(&spans).unwrap().clone(),
            if rng.u8(..8) == 0 { "" } else { rng.choice(&words).unwrap() },
        );
        match reprinted(&text) {
            Ok(printed) => {
                accepted += 1;
                assert_eq!(reprinted(&printed).as_ref(), Ok(&printed), "seed {seed}");
            }
            Err(diagnostics) => assert!(render(&diagnostics.0[0], Color::Never).starts_with("error: ")),
        }
    }
    assert!(accepted > 100, "only {accepted} were accepted");
}

#[test]
fn an_ill_formed_module_can_be_looked_at() {
    let cx = Context::new();
    let text = "spirel 1\nfn @f(%x: u32) {\n%y: u32 = Not %x\n%z: u32 = Not %y\nReturn\n}";
    let mut module = parse(&cx, "test", text).unwrap();
    let site = fault_at(&cx, &module, Op::Not).site;
    let Site::Inst(func, first) = site else { unreachable!() };
    module[func].rewrite(first, Op::Load, &[Operand::Literal(1), Operand::Edge(9)]);
    let listing = Listing::of(&cx, &module);
    let line = listing.text().lines().nth(listing.line_of(site).unwrap() - 1);
    assert_eq!(line, Some("  %y: u32 = Load 1, <removed>"));
    module[func].remove(first);
    assert!(print(&cx, &module).contains("%z: u32 = Not <removed>"));
}

const DEBUG_INFO: &str = r#"spirel 1
entry_point GLCompute, @main, "main"
global @file = debug.Source "add.rs", "fn add() {\n    a + \xc3"
global @rest = debug.SourceContinued "\xa9 \u{1b}[2J\n}"
global @add_node = debug.Function "add", @file, @file, 1, 4, @file, "add", 0, 1
fn @main() {
  FunctionCall @add
  Return at "main.rs":9:2
}
fn @add() {
  %sum: u32 = IAdd 1, 2 at "other.rs":7:1 debug.Line(@file, 2, 2, 5, 9)
  %0: u32 = Not 1 at debug.Scope(@add_node)
  Kill at none
}"#;

#[test]
fn a_diagnostic_shows_the_embedded_line_and_the_call_path() {
    let cx = Context::new();
    let module = parse(&cx, "test", DEBUG_INFO).unwrap();
    check_rendered(
        &fault_at(&cx, &module, Op::IAdd),
        expect![[r#"
        error: a fault
         --> add.rs:2:5
          |
        2 |     a + é ␛[2J
          |     ^
          |
          = note: at `%sum = OpIAdd`
          = note: in `main` -> `add`"#]],
    );
    let span = |file: &str, line, column, text: Option<&str>| {
        Some(SourceSpan { file: file.into(), line, column, text: text.map(String::from) })
    };
    assert_eq!(fault_at(&cx, &module, Op::Not).source, span("add.rs", 1, 4, Some("fn add() {")));
    assert_eq!(fault_at(&cx, &module, Op::Return).source, span("main.rs", 9, 2, None));
    assert_eq!(fault_at(&cx, &module, Op::Kill).source, None);
    let located = parse_located(&cx, "test", DEBUG_INFO).unwrap();
    assert_eq!(fault_at(&cx, &located, Op::Kill).source, span("test", 13, 0, Some("  Kill at none")));
}

#[test]
fn no_control_character_reaches_the_terminal() {
    let hostile = "a\u{1b}[2J\u{9b}\u{7}\u{202e}\rb";
    let mut diagnostic = Diagnostic::new(hostile).with_note(hostile);
    (diagnostic.instruction, diagnostic.call_path) = (Some(hostile.into()), vec![hostile.into(); 40]);
    for column in [0, 1, 3, 99] {
        diagnostic.source =
            Some(SourceSpan { file: hostile.into(), line: 1, column, text: Some(hostile.into()) });
        let rendered = render(&diagnostic, Color::Never);
        assert!(
            !rendered.contains(|it: char| it == '\u{202e}' || it != '\n' && it.is_control()),
            "{rendered:?}"
        );
        assert!(rendered.contains("28 more"));
    }
}
