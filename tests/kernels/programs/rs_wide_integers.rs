//! Uses 64-, 16- and 8-bit integer methods: reversal, rotation, overflow flags and powers.
// launch: groups=[1], size=[6], args=[words(24, first=[0, 0, 0, 0, -1, -1, 1, 0]), zeros(72)]
#![no_std]

#[no_mangle]
pub unsafe extern "C" fn body(id: usize, input: *const [u64; 2], out: *mut [u64; 6]) {
    let [a, b] = *input.add(id);
    let (sum, carried) = a.overflowing_add(b);
    *out.add(id) = [
        u64::from(a.leading_zeros() + 100 * b.trailing_zeros() + 10000 * a.count_ones()),
        a.rotate_right(b as u32) ^ b.swap_bytes(),
        sum.wrapping_add(carried.into()),
        (a as i64).checked_rem(b as i64 >> 30).unwrap_or(5) as u64,
        u64::from((a as u16).wrapping_pow(b as u32 % 9)) + u64::from((a as u8).saturating_add(b as u8)),
        (a as i16).saturating_sub(b as i16).unsigned_abs().into(),
    ];
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    loop {}
}
