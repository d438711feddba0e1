//! Whatever lowers is legalized or refused.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let cx = spirel::Context::new();
    // The generator's magic number means nothing to Spirel, so it is free to choose the target.
    let target = spirel::Target { single_view: bytes.get(8).is_some_and(|byte| byte & 1 == 1), ..Default::default() };
    if let Ok(mut module) = spirel::spv::lower_bytes(&cx, bytes)
        && spirel::legalize(&cx, &mut module, &target).is_ok()
    {
        _ = spirel::spv::lift(&cx, &module);
    }
});
