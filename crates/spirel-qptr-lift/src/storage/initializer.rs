//! The initializer of a variable whose type has changed.

use spirel_ir::{Const, ConstKind, Context, Substitute, Substitution, Type, Value};
use spirel_layout::{Layout, Layouts, Twins};

use super::Storage;
use crate::Rung;
use crate::object::Object;
use crate::parts::{Parts, is_empty};

/// The most cells that one `OpConstantComposite` can list.
const MAX_CELLS: u32 = 65_000;

impl Storage<'_, '_> {
    /// The same bytes as a constant of the stored type, unless only a store can put them there.
    pub(super) fn convert_initializer(
        &mut self,
        object: Object,
        initializer: Value,
        stored: Type,
    ) -> Option<Value> {
        let (cx, constant) = (self.cx, initializer.constant()?);
        match cx.const_kind(constant) {
            ConstKind::Null | ConstKind::Undef => Some(cx.null(stored).into()),
            _ if self.homes[object].rung == Rung::Retyped => self.as_words(constant, stored).map(Value::from),
            _ => Some(
                Strip { cx, twins: &mut self.twins, memory: Substitution::default() }.map_value(initializer),
            ),
        }
    }

    fn as_words(&mut self, constant: Const, stored: Type) -> Option<Const> {
        let cx = self.cx;
        let count = cx
            .part_count(stored)
            .filter(|&count| count <= MAX_CELLS && cx.part(stored, 0) == Some(cx.u32_type()))?;
        let layout = self.layouts.of(cx.const_type(constant), None).ok()?;
        let mut bytes = vec![0; 4 * count as usize];
        write_bytes(self.layouts, constant, layout, &mut bytes)?;
        Some(cx.composite(stored, bytes.as_chunks().0.iter().map(|&word| cx.u32(u32::from_le_bytes(word)))))
    }
}

fn write_bytes(layouts: &Layouts<'_>, constant: Const, layout: Layout, bytes: &mut [u8]) -> Option<()> {
    let size = layouts[layout].size as usize;
    match layouts.cx().const_kind(constant) {
        _ if is_empty(layouts, layout) => {}
        ConstKind::Null | ConstKind::Undef => {}
        ConstKind::Bool(truth) => *bytes.first_mut()? = truth.into(),
        ConstKind::Scalar(bits) => bytes.get_mut(..size)?.copy_from_slice(bits.to_le_bytes().get(..size)?),
        ConstKind::Composite(values) => {
            let Ok(Parts::Each(parts)) = Parts::split(layouts, layout, |_| true) else { return None };
            for (value, (offset, part)) in values.iter().zip(parts) {
                write_bytes(layouts, value.constant()?, part, bytes.get_mut(offset as usize..)?)?;
            }
        }
        ConstKind::Opaque => return None,
    }
    Some(())
}

/// Takes layout decorations off the types of constants.
struct Strip<'a, 'cx> {
    cx: &'cx Context,
    twins: &'a mut Twins,
    memory: Substitution,
}

impl<'cx> Substitute<'cx> for Strip<'_, 'cx> {
    fn cx(&self) -> &'cx Context {
        self.cx
    }

    fn memory(&mut self) -> &mut Substitution {
        &mut self.memory
    }

    fn replace_type(&mut self, ty: Type) -> Option<Type> {
        Some(self.twins.strip(self.cx, ty))
    }
}
