//! `spirel layout` and `spirel check-layout`, beyond what their page of the manual shows.

use serde_json::{Value, json};

use crate::shell::Shell;

const SCENE: &str = concat!("'", env!("CARGO_MANIFEST_DIR"), "/../../tests/layouts/scene.spirel'");

#[test]
fn json_gives_the_declared_offsets_or_those_of_the_rules() {
    let mesh = |options: &str| -> Value {
        let text = Shell::new().succeeds(&format!("spirel layout {SCENE} --json {options}"));
        let tables: Vec<Value> = serde_json::from_str(&text).unwrap();
        let mesh = tables.iter().find(|table| table["name"] == "Mesh").unwrap();
        let [axis, weights] = [1, 2].map(|member| &mesh["members"][member]);
        json!([mesh["align"], axis["offset"], weights["offset"], weights["size"], weights["array_strides"]])
    };
    assert_eq!(mesh(""), json!([null, 8, 20, null, [4]]));
    assert_eq!(mesh("--rules std140"), json!([16, 16, 32, null, [16]]));
}

#[test]
fn offsets_after_a_specialized_length_are_marked() {
    let shell = Shell::new();
    let text = "spirel 1
        capability Shader
        const @count: u32 = SpecConstant 3
        type $List = {items: [u32; @count, stride 4] #[Offset(0)], total: u32 #[Offset(12)]} #[Block]
        var @list: *PushConstant $List";
    std::fs::write(shell.path("list.spirel"), text).unwrap();
    let [declared, placed] =
        ["", "--rules std140"].map(|options| shell.succeeds(&format!("spirel layout list.spirel {options}")));
    assert!(declared.contains("u32[specialized]") && !declared.contains("nominal"), "{declared}");
    assert!(placed.contains("nominal"), "{placed}");
}

#[test]
fn the_target_decides_which_rule_is_broken() {
    let shell = Shell::new();
    shell.succeeds("spirel check-layout good.spirel --target vulkan1.0");
    shell.fails(
        &format!("spirel check-layout {SCENE} --target vulkan1.0"),
        1,
        "not a multiple of its alignment, 16",
    );
    shell.fails(&format!("spirel check-layout - < {SCENE}"), 1, "straddles");
    shell.fails("spirel layout good.spirel --rules std141", 2, "std140");
}
