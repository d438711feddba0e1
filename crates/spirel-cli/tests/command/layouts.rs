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
