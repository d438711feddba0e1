//! Every module of the project's corpus, for every version of Vulkan.

use anyhow::{Context as _, Result};
use spirel::{Context, Target, Vulkan, spv};
use spirel_testkit::{find_modules, load_module, validate_all};

#[test]
#[ignore = "needs SPIRV-Tools and glslang"]
fn each_module_is_valid_for_its_target_or_refused_for_its_version() -> Result<()> {
    let paths = find_modules(&[concat!(env!("CARGO_MANIFEST_DIR"), "/corpus")])?;
    let modules = paths.iter().map(load_module).collect::<Result<Vec<_>>>()?;
    let verdicts = validate_all(&modules, "--target-env vulkan1.4")?;
    for (vulkan, name) in Vulkan::NAMES {
        let (mut accepted, mut outputs) = (Vec::new(), Vec::new());
        for ((path, words), _) in
            paths.iter().zip(&modules).zip(&verdicts).filter(|(_, verdict)| verdict.is_ok())
        {
            let cx = Context::new();
            let mut module = spv::lower(&cx, words)?;
            if let Err(refusal) =
                spirel::retarget(&cx, &mut module, &Target { vulkan: Some(vulkan), ..Target::default() })
            {
                assert!(vulkan < Vulkan::V1_3, "{}: {refusal}", path.display());
                continue;
            }
            module.update_interfaces(&cx);
            accepted.push(path);
            outputs.push(spv::lift(&cx, &module)?);
        }
        assert!(2 * outputs.len() > modules.len(), "{name} took only {} modules", outputs.len());
        for (path, verdict) in accepted.iter().zip(validate_all(&outputs, &format!("--target-env {name}"))?) {
            verdict.with_context(|| format!("{} for {name}", path.display()))?;
        }
    }
    Ok(())
}
