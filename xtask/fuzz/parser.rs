//! Whatever parses can be printed, verified and lifted.
#![no_main]

libfuzzer_sys::fuzz_target!(|text: &[u8]| {
    let cx = spirel::Context::new();
    if let Ok(module) = spirel::text::parse(&cx, "input", text) {
        spirel::text::print(&cx, &module);
        _ = spirel::verify::check_input(&cx, &module);
        _ = spirel::spv::lift(&cx, &module);
    }
});
