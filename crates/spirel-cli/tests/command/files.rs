//! Input and output: files as users have them, and folders.

use std::fs;

use crate::shell::{GOOD, Shell};

#[test]
fn text_and_binaries_go_through_files_and_pipes() {
    let shell = Shell::new();
    assert_eq!(shell.succeeds("spirel roundtrip - -o - < good.spirel | spirel print -"), GOOD);
    shell.succeeds(
        "spirel roundtrip good.spirel -o a.spv; spirel print a.spv -o a.txt; cmp a.txt good.spirel",
    );
    shell.succeeds("spirel verify a.spv; spirel roundtrip a.spv -o b.spv; cmp a.spv b.spv");
}

#[test]
fn a_binary_may_be_byte_swapped_or_padded() {
    let shell = Shell::new();
    shell.succeeds("spirel roundtrip good.spirel -o a.spv");
    let mut bytes = fs::read(shell.path("a.spv")).unwrap();
    bytes.chunks_mut(4).for_each(<[u8]>::reverse);
    fs::write(shell.path("swapped.spv"), [&bytes[..], &[0; 13]].concat()).unwrap();
    assert_eq!(shell.succeeds("spirel print swapped.spv"), GOOD);
}

#[test]
fn bad_input_is_named_and_leaves_the_output_alone() {
    let shell = Shell::new();
    shell.succeeds("spirel roundtrip good.spirel -o a.spv; echo kept > out");
    let cases = [
        (": > in", "in is empty"),
        ("head -c 102 a.spv > in", "cut short"),
        ("printf '#version 450' > in", "in is GLSL source"),
        ("printf 'BC\\300\\336\\0\\0\\0\\0' > in", "in: the input is not SPIR-V"),
        ("cp bad.spirel in", "recursi"),
        ("rm in", "cannot read in: No such file"),
    ];
    for (make, message) in cases {
        shell.fails(&format!("{make}; spirel legalize in -o out"), 1, message);
        assert_eq!(shell.succeeds("cat out"), "kept\n");
    }
}

#[test]
fn bad_usage_has_its_own_status() {
    let shell = Shell::new();
    shell.fails("spirel legalize good.spirel", 2, "--output");
    shell.fails("spirel legalize good.spirel -o a --feature shaderint8", 2, "shaderInt8");
    shell.fails("spirel legalize good.spirel -o a --pointer-size 5", 2, "4, 8");
    shell.fails("spirel print good.spirel --after nothing", 2, "qptr-lower");
    shell.fails("spirel roundtrip . -o good.spirel", 2, "folder");
    shell.fails("spirel legalize . -o out --dump-html page", 2, "describes one module");
    shell.fails("spirel legalize good.spirel -o a --dump-html ./good.spirel", 2, "the same file");
    shell.fails("spirel legalize good.spirel -o - --reflect -", 2, "the same file");
}

#[test]
fn an_output_keeps_its_links_and_permissions() {
    let shell = Shell::new();
    shell.succeeds("umask 027; spirel roundtrip good.spirel -o new; test -n \"$(find new -perm 640)\"");
    shell.succeeds(
        "cp good.spirel same; chmod 604 same; mkdir sub; ln -s ../same sub/link; ln -s later dangling",
    );
    shell.succeeds("spirel roundtrip sub/link -o sub/link; test -L sub/link; cmp same new");
    shell.succeeds("test -n \"$(find same -perm 604)\"");
    shell.succeeds("spirel roundtrip new -o dangling; test -L dangling; cmp later new");
    shell.fails("ln -s cycle cycle; spirel roundtrip new -o cycle", 1, "cannot write cycle");
    shell.fails("spirel roundtrip new -o sub", 1, "cannot write sub");
    shell.fails("spirel roundtrip new -o none/out", 1, "cannot write none/out: No such file");
}

#[test]
#[cfg(target_os = "linux")]
fn devices_pipes_and_odd_names_are_written_in_place() {
    let shell = Shell::new();
    assert_eq!(shell.succeeds("spirel print good.spirel -o /dev/stdout"), GOOD);
    let logged = shell.succeeds("echo first > log; spirel print good.spirel -o /dev/stdout >> log; cat log");
    assert_eq!(logged, format!("first\n{GOOD}"));
    assert_eq!(
        shell.succeeds("mkfifo pipe; cat pipe & spirel print good.spirel -o pipe; wait; test -p pipe"),
        GOOD
    );
    let odd = "name=$(printf 'a b\\377'); spirel roundtrip good.spirel -o \"$name\"; spirel print \"$name\"";
    assert_eq!(shell.succeeds(odd), GOOD);
    shell.fails("spirel print good.spirel > /dev/full", 1, "cannot write standard output: No space left");
}

#[test]
fn a_write_that_fails_midway_damages_nothing() {
    let shell = Shell::new();
    shell.fails(
        "echo kept > out; trap '' XFSZ; ulimit -f 0; spirel roundtrip good.spirel -o out",
        1,
        "too large",
    );
    assert_eq!(shell.succeeds("cat out; ls -A"), "kept\nbad.spirel\ngood.spirel\nout\n");
}

#[test]
fn a_reader_may_stop_early_only_on_text() {
    let shell = Shell::new();
    fs::write(
        shell.path("long.spirel"),
        format!("{GOOD}{}", "processed \"more than a pipe holds\"\n".repeat(9_000)),
    )
    .unwrap();
    let status = |command: &str| shell.run(&format!("(set +e; spirel {command}; echo $? >&2) | true")).err;
    assert_eq!(status("print long.spirel"), "0\n");
    assert!(status("roundtrip long.spirel -o -").contains("cannot write standard output: Broken pipe"));
}

#[test]
fn one_bad_module_does_not_stop_a_folder() {
    let shell = Shell::new();
    shell.succeeds(
        "mkdir -p in/deep empty; cp *.spirel in; spirel roundtrip good.spirel -o in/deep/z.spv; : > in/notes",
    );
    let said = shell.fails("spirel legalize in -o out", 1, "1 of 3 modules failed");
    assert!(said.contains("in/bad.spirel"), "{said}");
    assert_eq!(shell.succeeds("find out -type f | sort"), "out/deep/z.spv\nout/good.spv\n");
    shell.succeeds("spirel verify out --structured; spirel legalize out -o out");
    shell.fails(
        "cp out/good.spv in; spirel roundtrip in -o out",
        1,
        "would have the same output as in/good.spv",
    );
    shell.fails("spirel verify empty", 1, "no .spv or .spirel file is in empty");
}
