//! The layouts of a module's blocks as tables of offsets, sizes and padding.

use std::fmt;

use rustc_hash::FxHashMap;
use spirel_ir::spirv::{Decoration, StorageClass};
use spirel_ir::{Context, LayoutRules, LayoutSettings, MatrixLayout, Module, Op, Type, TypeKind};

use crate::compute::holds_blocks;
use crate::memory::{Memory, Names, is_buffer, memories};
use crate::{Count, Field, Layout, LayoutError, Layouts, Shape, describe};

/// The layout of one struct. It displays as a table.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct StructTable {
    /// The struct's name, or one made from its position among the tables.
    pub name: String,
    /// For a block, where it is used, such as `Uniform scene, set 0, binding 1`.
    pub uses: Vec<String>,
    /// Its bytes; those of the fixed part if it is unsized.
    pub size: u32,
    /// Its alignment, if rules were given.
    pub align: Option<u32>,
    /// Whether its numbers count an array of specialized length at a made-up length.
    pub is_nominal: bool,
    /// Its members by offset.
    pub members: Vec<MemberRow>,
}

/// One member in a [`StructTable`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct MemberRow {
    /// Its name, or else its position.
    pub name: String,
    /// Its type, in which a struct has the name of its table.
    pub ty: String,
    /// Its bytes from the start of the struct.
    pub offset: u32,
    /// The bytes from its start to the end of its data, unless it is unsized.
    pub size: Option<u32>,
    /// The unused bytes between it and the next member, or the end of the struct.
    pub padding: u32,
    /// The stride of each level of arrays, the outermost first.
    pub array_strides: Vec<u32>,
    /// The stride and order of its matrices.
    pub matrix: Option<MatrixLayout>,
}

/// A table for each block of a module and each struct inside one, as declared or else as `rules`
/// would place it. Inner structs come before those that hold them.
pub fn tables(
    cx: &Context,
    module: &Module,
    rules: Option<LayoutRules>,
) -> Result<Vec<StructTable>, LayoutError> {
    let settings =
        LayoutSettings { rules: rules.unwrap_or(LayoutRules::Scalar), ..LayoutSettings::default() };
    let layouts = if rules.is_some() { Layouts::by_rules(cx, settings) } else { Layouts::new(cx, settings) };
    let names = Names::of(module);
    let mut lister = Lister { cx, layouts, names, positions: FxHashMap::default(), tables: Vec::new() };
    for memory in memories(cx, module) {
        let block = cx.innermost(memory.ty);
        let is_shared_block = memory.class == StorageClass::Workgroup && holds_blocks(cx, block);
        if cx[block].op == Op::TypeStruct && (is_buffer(memory.class) || is_shared_block) {
            let layout = lister.layouts.of(block, None)?;
            let (position, place) = (lister.table(layout), lister.describe_use(module, memory));
            lister.tables[position].uses.push(place);
        }
    }
    Ok(lister.tables)
}

struct Lister<'cx> {
    cx: &'cx Context,
    layouts: Layouts<'cx>,
    names: Names<'cx>,
    positions: FxHashMap<Type, usize>,
    tables: Vec<StructTable>,
}

impl Lister<'_> {
    /// The position of a struct's table, which is added if it is new.
    fn table(&mut self, layout: Layout) -> usize {
        let data = self.layouts[layout];
        if let Some(&known) = self.positions.get(&data.ty) {
            return known;
        }
        let fields = self.layouts.fields_by_offset(layout).to_vec();
        let limits = fields.iter().skip(1).map(|next| next.offset).chain([data.size]);
        let members =
            fields.iter().zip(limits).map(|(&field, limit)| self.row(data.ty, field, limit)).collect();
        let position = self.tables.len();
        let name = self.names.item(self.cx, data.ty).unwrap_or_else(|| format!("struct{position}"));
        let align = (!self.layouts.follows_decorations).then_some(data.align);
        self.tables.push(StructTable {
            name,
            uses: Vec::new(),
            size: data.size,
            align,
            is_nominal: data.nominal,
            members,
        });
        self.positions.insert(data.ty, position);
        position
    }

    fn row(&mut self, owner: Type, Field { member, offset, layout }: Field, limit: u32) -> MemberRow {
        let (cx, data) = (self.cx, self.layouts[layout]);
        let (mut inner, mut lengths, mut array_strides) = (layout, String::new(), Vec::new());
        while let TypeKind::Array { .. } | TypeKind::RuntimeArray { .. } = cx.kind(self.layouts[inner].ty)
            && let Shape::Sequence { element, stride, count } = self.layouts[inner].shape
        {
            lengths += &match count {
                Count::Fixed(count) => format!("[{count}]"),
                Count::Specialized(_) => "[specialized]".into(),
                Count::Runtime => "[]".into(),
            };
            array_strides.push(stride);
            inner = element;
        }
        let element = match self.layouts[inner].shape {
            Shape::Struct { .. } => {
                let position = self.table(inner);
                self.tables[position].name.clone()
            }
            _ => describe(cx, self.layouts[inner].ty),
        };
        let size = (!data.is_unsized).then_some(data.extent);
        MemberRow {
            name: self.names.member(cx, owner, member),
            ty: element + &lengths,
            offset,
            size,
            padding: size.map_or(0, |size| limit.saturating_sub(offset + size)),
            array_strides,
            matrix: self.layouts.matrix_of(layout),
        }
    }

    fn describe_use(&self, module: &Module, Memory { class, global, .. }: Memory) -> String {
        let mut text = format!("{class:?}");
        let Some(global) = global else { return text };
        text.extend(self.names.item(self.cx, global).map(|name| format!(" {name}")));
        for (decoration, word) in [(Decoration::DescriptorSet, "set"), (Decoration::Binding, "binding")] {
            text.extend(
                self.cx.attr_number(module[global].attrs, decoration).map(|it| format!(", {word} {it}")),
            );
        }
        text
    }
}

impl fmt::Display for StructTable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let padding: u64 = self.members.iter().map(|row| u64::from(row.padding)).sum();
        let align = self.align.map(|align| format!(", alignment {align}")).unwrap_or_default();
        writeln!(f, "{}: size {}{align}, padding {padding}", self.name, self.size)?;
        self.uses.iter().try_for_each(|place| writeln!(f, "  in {place}"))?;
        if self.is_nominal {
            writeln!(f, "  nominal: what follows an array of specialized length moves with that length")?;
        }
        writeln!(f, "  offset    size  padding  member")?;
        self.members.iter().try_for_each(|row| writeln!(f, "{row}"))
    }
}

impl fmt::Display for MemberRow {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let size = self.size.map_or("-".into(), |size| size.to_string());
        let padding = if self.padding == 0 { String::new() } else { self.padding.to_string() };
        write!(f, "{:8}{size:>8}{padding:>9}  {}: {}", self.offset, self.name, self.ty)?;
        self.array_strides.iter().try_for_each(|stride| write!(f, ", stride {stride}"))?;
        self.matrix.iter().try_for_each(|matrix| {
            write!(f, ", {} stride {}", if matrix.row_major { "row" } else { "column" }, matrix.stride)
        })
    }
}
