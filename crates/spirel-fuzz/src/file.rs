//! A case as a file test, in the format that `tests/files/README.md` describes.

use std::fmt::Write;

use spirel::Stage;
use spirel_ir::{Context, Target, Vulkan};
use spirel_testkit::{BufferKind, Job};

use crate::Case;

impl Case {
    /// The text of a file test that expects what the interpreter makes of the program.
    pub fn file_test(&self, cx: &Context) -> String {
        let job = self.expecting_job(cx).unwrap_or_else(|_| self.job.clone());
        let stages: Vec<_> = self.stages.iter().map(|stage| stage.name()).collect();
        let only = (self.stages != Stage::ALL).then(|| format!("only: {}", stages.join(", ")));
        let directives = ["no snapshot".to_owned()]
            .into_iter()
            .chain(only)
            .chain(target(&self.target))
            .chain(inputs(&job));
        let mut text = String::new();
        directives.for_each(|line| writeln!(text, "//! {line}").expect("a string takes any text"));
        text + &spirel::text::print(cx, &self.module)
    }
}

fn target(target: &Target) -> Option<String> {
    let (layout, usual) = (target.layout, Target::default().layout);
    let vulkan = Vulkan::NAMES.iter().find(|(vulkan, _)| Some(*vulkan) == target.vulkan);
    let settings = [
        vulkan.map(|&(_, name)| name.to_owned()),
        target.single_view.then(|| "single-view".to_owned()),
        (layout.pointer_size != usual.pointer_size).then(|| format!("pointer-size {}", layout.pointer_size)),
        (layout.bool_size != usual.bool_size).then(|| format!("bool-size {}", layout.bool_size)),
    ];
    let options: Vec<_> =
        settings.into_iter().flatten().chain(target.features.names().map(String::from)).collect();
    (!options.is_empty()).then(|| format!("target: {}", options.join(", ")))
}

fn inputs(job: &Job) -> Vec<String> {
    let words = |words: &[u32]| words.iter().map(|word| format!(" {word:#x}")).collect::<Vec<_>>().concat();
    let mut lines = Vec::new();
    for buffer in &job.buffers {
        let (binding, data) = (buffer.binding, words(&buffer.data));
        lines.push(match (buffer.kind, &buffer.expect) {
            (BufferKind::Uniform, _) => format!("uniform {binding}:{data}"),
            (_, Some(expect)) => format!("buffer {binding}:{data} =>{}", words(expect)),
            (_, None) => format!("buffer {binding}:{data}"),
        });
    }
    lines.extend((!job.push.is_empty()).then(|| format!("push:{}", words(&job.push))));
    lines.extend(job.spec.iter().map(|(id, word)| format!("spec {id}: {word}")));
    lines.extend((job.groups != [1; 3]).then(|| format!("groups: {} 1 1", job.groups[0])));
    lines
}
