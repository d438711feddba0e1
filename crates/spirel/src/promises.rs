//! What each stage promises, and holding it to that.

use spirel_ir::{Context, Diagnostics, Module};
use spirel_verify::{Promises, verify};

use crate::Stage;

impl Stage {
    /// What holds of a module once this stage and those before it have run.
    pub fn promises(self) -> Promises {
        let mut promises = Promises::empty();
        promises.set(Promises::UNTYPED, (Self::QptrLower..Self::QptrLift).contains(&self));
        promises.set(Promises::TYPED, self >= Self::QptrLift);
        promises.set(Promises::STRUCTURED, self >= Self::Structurize);
        promises
    }

    /// Verifies a module that this stage has just left, and blames the stage for any fault.
    pub fn verify(self, cx: &Context, module: &Module) -> Result<(), Diagnostics> {
        let blame = format!("the verifier found this after the stage `{self}`");
        verify(cx, module, self.promises()).map_err(|faults| {
            Diagnostics(faults.0.into_iter().map(|fault| fault.with_note(&blame)).collect())
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_broken_promise_names_its_stage() {
        let cx = Context::new();
        let text = "spirel 1\nentry_point GLCompute, @f, \"f\"\nfn @f() {\nvar %x: *Function u32\nReturn\n}";
        let typed = spirel_text::parse(&cx, "test", text).unwrap();
        assert_eq!(Stage::Check.verify(&cx, &typed), Ok(()));
        let faults = Stage::QptrLower.verify(&cx, &typed).unwrap_err();
        assert!(faults.to_string().contains("after the stage `qptr-lower`"), "{faults}");
    }
}
