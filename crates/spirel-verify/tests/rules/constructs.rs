//! SPIR-V's rules for structured control flow.

use spirel_verify::Promises;

use crate::{breaks, in_main, keeps};

/// A body from blocks that are separated by semicolons, with `br` and `if` for the branches.
fn graph(blocks: &str) -> String {
    in_main(
        &blocks
            .replace("; ", "\n")
            .replace(" br ", "\nBranch ")
            .replace(" if ", "\nBranchConditional %b, ")
            .replace(" ret", "\nReturn"),
    )
}

#[test]
fn breaks_continues_and_fallthrough_are_accepted() {
    let blocks = "^e: br ^h; ^h: loop merge ^m continue ^c if ^s, ^m; ^s:; Switch %n, ^j, 1: ^one, 2: ^two merge ^j; \
        ^one: if ^c, ^two; ^two: if ^t, ^u merge ^u; ^t: br ^m; ^u: br ^j; ^j: br ^c; ^c: if ^h, ^m; ^m: ret";
    keeps(Promises::STRUCTURED, &graph(blocks));
}

#[test]
fn each_rule_fires() {
    let header = "^e: br ^h; ^h: loop merge ^m continue ^c";
    for (blocks, expected) in [
        ("^e: if ^a, ^m; ^a: br ^m; ^m: ret".into(), "needs a merge"),
        ("^e: if ^a, ^c merge ^m; ^a: if ^c, ^d; ^c: br ^m; ^d: br ^m; ^m: ret".into(), "needs a merge"),
        ("^e:; Switch %n, ^m; ^m: ret".into(), "a switch has no merge"),
        ("^e: br ^a; ^a: br ^a".into(), "no loop header"),
        (
            "^e: if ^a, ^j merge ^m; ^a: if ^t, ^j merge ^j; ^t: br ^j; ^j: br ^m; ^m: ret".into(),
            "does not dominate its merge",
        ),
        ("^e: if ^a, ^m merge ^m; ^a: if ^t, ^j merge ^j; ^t: br ^m; ^j: br ^m; ^m: ret".into(), "sideways"),
        (
            format!("{header} if ^a, ^m; ^a: br ^h; ^c: br ^h; ^m: ret"),
            "must end the loop's continue construct",
        ),
        (format!("{header} br ^c; ^c: ret; ^m: ret"), "must end in its back edge"),
        (format!("{header} br ^c; ^c: if ^d, ^m; ^d: br ^h; ^m: ret"), "only the back-edge block"),
        (
            "^e: if ^h, ^z merge ^z; ^h: loop merge ^m continue ^c br ^c; ^c: if ^h, ^d; \
             ^d: br ^h; ^m: br ^z; ^z: ret"
                .into(),
            "two back edges",
        ),
        ("^e: br ^h; ^h: loop merge ^m continue ^h br ^m; ^m: ret".into(), "no back edge"),
        (
            "^e:; Switch %n, ^m, 1: ^a, 2: ^c merge ^m; ^c: br ^a; ^a: br ^m; ^m: ret".into(),
            "the next one listed",
        ),
        (
            "^e:; Switch %n, ^a, 1: ^c, 2: ^d merge ^m; ^c: br ^a; ^d: br ^a; ^a: br ^m; ^m: ret".into(),
            "in chains",
        ),
        (
            format!("{header} br ^s; ^s:; Switch %n, ^j, 1: ^c merge ^j; ^j: br ^c; ^c: br ^h; ^m: ret"),
            "one of its cases",
        ),
    ] {
        breaks(Promises::STRUCTURED, &graph(&blocks), expected);
    }
}

#[test]
fn nesting_is_limited() {
    let nested = |depth: usize| {
        let open = (0..depth).map(|at| format!("^h{at}: if ^h{}, ^m{at} merge ^m{at}; ", at + 1));
        let close = (0..depth).rev().map(|at| format!(" br ^m{at}; ^m{at}:"));
        graph(&open.chain([format!("^h{depth}:")]).chain(close).chain([" ret".into()]).collect::<String>())
    };
    keeps(Promises::STRUCTURED, &nested(1023));
    breaks(Promises::STRUCTURED, &nested(1024), "nest more than 1023 deep");
}
