//! Uses Rust's float operations: minimum with NaN, remainders, total order and signs.
// launch: groups=[1], size=[8], args=[floats(16, -50, 50, [nan, 1.5, -0.0, 3.0, 7.5, -2.0]), zeros(48)]
#![no_std]

#[no_mangle]
pub unsafe extern "C" fn body(id: usize, input: *const [f32; 2], out: *mut [u32; 6]) {
    let [x, y] = *input.add(id);
    let safe = if x.is_finite() { x } else { 9.25 };
    *out.add(id) = [
        x.min(y).to_bits(),
        (safe % y).to_bits(),
        x.total_cmp(&y) as u32,
        y.abs().copysign(safe).to_bits(),
        x.partial_cmp(&y).map_or(7, |order| order as u32),
        (safe * 1000.0).clamp(-9999.0, 9999.0).to_int_unchecked::<i32>() as u32,
    ];
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    loop {}
}
