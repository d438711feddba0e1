//! `spirel layout`.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use spirel::ir::LayoutRules;
use spirel::layout::{MemberRow, StructTable, tables};

use crate::input::Input;
use crate::output::write_text;
use crate::report::Outcome;
use crate::target::one_of;

/// Show each block as a table of offsets, sizes and padding
#[derive(clap::Args)]
pub(crate) struct Layout {
    /// A SPIR-V binary, a file in the text form, or `-` for standard input
    input: PathBuf,
    /// Show where these rules would place the members [default: as declared]
    #[arg(long, value_parser = one_of(LayoutRules::NAMES))]
    rules: Option<LayoutRules>,
    /// Write JSON instead of tables
    #[arg(long)]
    json: bool,
}

impl Layout {
    pub(crate) fn run(&self) -> Outcome {
        let tables = Input::read(&self.input)?.process(|cx, module| Ok(tables(cx, &module, self.rules)?))?;
        let text = if self.json {
            format!("{:#}\n", tables.iter().map(struct_json).collect::<Value>())
        } else {
            tables.iter().map(StructTable::to_string).collect::<Vec<_>>().join("\n")
        };
        write_text(Path::new("-"), &text)
    }
}

fn struct_json(table: &StructTable) -> Value {
    let members: Value = table.members.iter().map(member_json).collect();
    json!({
        "name": table.name,
        "uses": table.uses,
        "size": table.size,
        "align": table.align,
        "nominal": table.is_nominal,
        "members": members,
    })
}

fn member_json(row: &MemberRow) -> Value {
    json!({
        "name": row.name,
        "type": row.ty,
        "offset": row.offset,
        "size": row.size,
        "padding": row.padding,
        "array_strides": row.array_strides,
        "matrix_stride": row.matrix.map(|matrix| matrix.stride),
        "row_major": row.matrix.map(|matrix| matrix.row_major),
    })
}
