//! Reading a module in either form.

use std::io::{self, Read};
use std::path::Path;

use spirel::ir::Site;
use spirel::ir::spirv::MAGIC_NUMBER;
use spirel::{Context, Diagnostic, Diagnostics, Module, spv, text};

use crate::output::is_standard;
use crate::report::{Failure, Outcome};

/// An endless stream such as `/dev/zero` is cut off here, just past the largest module.
const MAX_BYTES: u64 = 4 * (spv::MAX_WORDS as u64 + 1);

/// The bytes of a SPIR-V binary or of the text form.
pub(crate) struct Input {
    /// What messages call it.
    pub(crate) name: String,
    bytes: Vec<u8>,
}

impl Input {
    /// Reads standard input for `-`, and else a file.
    pub(crate) fn read(path: &Path) -> Outcome<Self> {
        let shown = if is_standard(path) { Path::new("<stdin>") } else { path };
        let bytes = read_bytes(path).map_err(|error| Failure::io("read", shown, &error))?;
        Ok(Self { name: shown.display().to_string(), bytes })
    }

    /// Lowers or parses the module.
    pub(crate) fn load(&self, cx: &Context) -> Outcome<Module> {
        if self.is_binary() {
            return spv::lower_bytes(cx, &self.bytes).map_err(|error| self.blame(error.into()));
        }
        Ok(text::parse(cx, &self.name, &self.bytes)?)
    }

    /// Runs `work` on the module. A fault with no source location is shown in the module's text.
    pub(crate) fn process<T>(
        &self,
        mut work: impl FnMut(&Context, Module) -> Result<T, Diagnostics>,
    ) -> Outcome<T> {
        let cx = Context::new();
        let mut faults = match work(&cx, self.load(&cx)?) {
            Ok(result) => return Ok(result),
            Err(faults) => faults,
        };
        // Locations in the text would end up in the output, so only a second run has them.
        if faults.0.iter().any(|fault| fault.source.is_none() && fault.site != Site::Module)
            && let Ok(module) = self.load_located(&cx)
            && let Err(located) = work(&cx, module)
            && located.0.iter().map(|it| &it.message).eq(faults.0.iter().map(|it| &it.message))
        {
            faults = located;
        }
        Err(self.blame(faults))
    }

    /// The module with each instruction that has no location placed at its line of the text form.
    pub(crate) fn load_located(&self, cx: &Context) -> Outcome<Module> {
        if self.is_binary() {
            return Ok(text::parse_located(cx, "<spirel print>", text::print(cx, &self.load(cx)?))?);
        }
        Ok(text::parse_located(cx, &self.name, &self.bytes)?)
    }

    /// Text has no zero bytes, unless it is UTF-16, which the parser has a message for.
    fn is_binary(&self) -> bool {
        match self.bytes[..] {
            [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => false,
            _ => {
                let magics = [MAGIC_NUMBER.to_le_bytes(), MAGIC_NUMBER.to_be_bytes()];
                magics.iter().any(|magic| self.bytes.starts_with(magic))
                    || self.bytes.iter().take(16).any(|&it| it == 0)
            }
        }
    }

    /// Names the input in each diagnostic that does not point into it.
    fn blame(&self, Diagnostics(mut diagnostics): Diagnostics) -> Failure {
        let is_elsewhere =
            |it: &&mut Diagnostic| it.source.as_ref().is_none_or(|source| source.file != self.name);
        for diagnostic in diagnostics.iter_mut().filter(is_elsewhere) {
            diagnostic.message = format!("{}: {}", self.name, diagnostic.message);
        }
        Diagnostics(diagnostics).into()
    }
}

fn read_bytes(path: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if is_standard(path) {
        io::stdin().take(MAX_BYTES).read_to_end(&mut bytes)?;
    } else {
        let file = std::fs::File::open(path)?;
        bytes.try_reserve_exact(file.metadata()?.len().min(MAX_BYTES) as usize)?;
        file.take(MAX_BYTES).read_to_end(&mut bytes)?;
    }
    if bytes.len() as u64 == MAX_BYTES {
        return Err(io::Error::new(io::ErrorKind::FileTooLarge, "it is larger than any module may be"));
    }
    Ok(bytes)
}
