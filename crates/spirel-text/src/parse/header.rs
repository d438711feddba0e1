//! The statements that describe a module as a whole.

use spirel_grammar::OperandKind;
use spirel_ir::spirv::{self, AddressingModel, Capability, ExecutionModel, MemoryModel};
use spirel_ir::{EntryPoint, ExecutionMode, Func, Operand, Source, Value, Version};

use super::{Parsed, Parser};
use crate::{FORMAT_VERSION, TokenKind};

impl Parser<'_> {
    pub(super) fn format_version(&mut self) -> Parsed<()> {
        self.at.start_line()?;
        self.at.expect("spirel")?;
        let token = self.at.peek();
        match self.at.u32()? {
            FORMAT_VERSION => Ok(()),
            other => Err(token.error(format!(
                "this is version {other} of the text form, and only {FORMAT_VERSION} is known"
            ))),
        }
    }

    pub(super) fn version(&mut self) -> Parsed<()> {
        let token = self.at.take(TokenKind::Number, "a version")?;
        let minor =
            token.text.strip_prefix("1.").and_then(|minor| minor.parse().ok()).filter(|&minor| minor <= 6);
        let unknown = || token.error(format!("SPIR-V {} is not supported, only 1.0 to 1.6", token.text));
        self.module.version = Version(1, minor.ok_or_else(unknown)?);
        if self.at.eat(",") {
            self.at.expect("generator")?;
            self.module.generator = self.at.u32()?;
        }
        Ok(())
    }

    pub(super) fn capabilities(&mut self) -> Parsed<()> {
        loop {
            let capability = self.known(OperandKind::Capability, Capability::from_u32)?;
            self.module.capabilities.push(capability);
            if !self.at.eat(",") {
                return Ok(());
            }
        }
    }

    pub(super) fn memory_model(&mut self) -> Parsed<()> {
        self.module.addressing = self.known(OperandKind::AddressingModel, AddressingModel::from_u32)?;
        self.at.expect(",")?;
        self.module.memory_model = self.known(OperandKind::MemoryModel, MemoryModel::from_u32)?;
        Ok(())
    }

    pub(super) fn entry_point(&mut self) -> Parsed<()> {
        let model = self.known(OperandKind::ExecutionModel, ExecutionModel::from_u32)?;
        self.at.expect(",")?;
        let func = self.func_then_comma()?;
        let mut entry = EntryPoint { model, func, name: self.string()?, interface: Default::default() };
        while self.at.eat(",") {
            entry.interface.push(self.labelled("a global variable", Value::global)?);
        }
        self.module.entry_points.push(entry);
        Ok(())
    }

    pub(super) fn execution_mode(&mut self) -> Parsed<()> {
        let func = self.func_then_comma()?;
        let (mode, args) =
            self.with_parameters(OperandKind::ExecutionMode, spirv::ExecutionMode::from_u32)?;
        self.module.execution_modes.push(ExecutionMode { func, mode, args: args.into_iter().collect() });
        Ok(())
    }

    pub(super) fn source(&mut self) -> Parsed<()> {
        let language = self.word(OperandKind::SourceLanguage)?;
        self.at.expect(",")?;
        let version = self.at.u32()?;
        let file = self.at.eat(",").then(|| self.string_id()).transpose()?;
        let text = self.at.eat(",").then(|| self.string()).transpose()?;
        self.module.sources.push(Source { language, version, file, text });
        Ok(())
    }

    fn func_then_comma(&mut self) -> Parsed<Func> {
        let func = self.labelled("a function", Value::func)?;
        self.at.expect(",").map(|()| func)
    }

    fn labelled<T>(&mut self, what: &str, pick: fn(Value) -> Option<T>) -> Parsed<T> {
        self.item(TokenKind::Global, what, |item: Operand| pick(item.value()?))
    }
}
