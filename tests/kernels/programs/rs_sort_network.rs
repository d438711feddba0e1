//! Sorts tuples by a key with a comparison closure, and removes neighbours that are equal.
// launch: groups=[1], size=[4], args=[words(32), zeros(36)]
#![no_std]

#[no_mangle]
pub unsafe extern "C" fn body(id: usize, input: *const [u32; 8], out: *mut [u32; 9]) {
    let mut items = (*input.add(id)).map(|word| ((word % 5) as u8, (word >> 20) as i16 - 2000));
    for end in (1..items.len()).rev() {
        let largest = items[..=end].iter().enumerate().max_by(|a, b| a.1.cmp(b.1)).map_or(0, |it| it.0);
        items.swap(largest, end);
    }
    let out = &mut *out.add(id);
    for (slot, run) in out.iter_mut().zip(items.chunk_by(|a, b| a.0 == b.0)) {
        *slot = run.iter().map(|item| i32::from(item.1)).sum::<i32>().rem_euclid(1000) as u32;
    }
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    loop {}
}
