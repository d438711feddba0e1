//! Running shell scripts in a scratch folder, with `spirel` on the path.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use tempfile::TempDir;

/// A legal module that doubles a word. It is `good.spirel` in every [`Shell`].
pub(crate) const GOOD: &str = r#"spirel 1
spirv 1.5
capability Shader
memory_model Logical, GLSL450
entry_point GLCompute, @main, "main", @data
execution_mode @main, LocalSize(1, 1, 1)

type $Data = {
  word: u32 #[Offset(0)],
} #[Block]
var @data: *StorageBuffer $Data #[Binding(0), DescriptorSet(0)]

fn @main() {
  %word: *StorageBuffer u32 = AccessChain @data, 0u32
  %0: u32 = Load %word
  %1: u32 = IAdd %0, %0
  Store %word, %1
  Return
}
"#;

/// A module that parses but is recursive. It is `bad.spirel` in every [`Shell`].
const BAD: &str = r#"spirel 1
capability Shader
entry_point GLCompute, @main, "main"
fn @again() #[name("<b>\u{1b}[2J")] {
  FunctionCall @again
  Return
}
fn @main() {
  FunctionCall @again
  Return
}
"#;

pub(crate) struct Shell(TempDir);

#[derive(Debug)]
pub(crate) struct Run {
    pub(crate) status: i32,
    pub(crate) out: String,
    pub(crate) err: String,
}

impl Shell {
    pub(crate) fn new() -> Self {
        let shell = Self(TempDir::new().unwrap());
        fs::write(shell.path("good.spirel"), GOOD).unwrap();
        fs::write(shell.path("bad.spirel"), BAD).unwrap();
        shell
    }

    pub(crate) fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn run(&self, script: &str) -> Run {
        let own_folder = Path::new(env!("CARGO_BIN_EXE_spirel")).parent().map(PathBuf::from);
        let path =
            own_folder.into_iter().chain(env::split_paths(&env::var_os("PATH").unwrap()).collect::<Vec<_>>());
        let mut command = Command::new("sh");
        command.args(["-ec", script]).current_dir(self.0.path()).env("PATH", env::join_paths(path).unwrap());
        let output = command.env_remove("NO_COLOR").env_remove("CLICOLOR_FORCE").output().unwrap();
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Run { status: output.status.code().unwrap(), out: text(&output.stdout), err: text(&output.stderr) }
    }

    /// Runs a script in which every command must succeed, and gives its output.
    #[track_caller]
    pub(crate) fn succeeds(&self, script: &str) -> String {
        let run = self.run(script);
        assert_eq!(run.status, 0, "{script}\n{}", run.err);
        run.out
    }

    /// Runs a script that must end with a status and a message, and gives all that it said.
    #[track_caller]
    pub(crate) fn fails(&self, script: &str, status: i32, message: &str) -> String {
        let run = self.run(script);
        assert!(run.status == status && run.err.contains(message), "{script}\n{run:#?}");
        run.err
    }
}
