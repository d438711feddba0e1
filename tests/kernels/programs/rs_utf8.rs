//! Encodes characters as UTF-8 into a byte buffer and decodes them again.
// launch: groups=[1], size=[4], args=[words(16, 0x11000, first=[65, 0xe9, 0x20ac, 0x1f600, 0xd800]), zeros(20)]
#![no_std]

#[no_mangle]
pub unsafe extern "C" fn body(id: usize, input: *const [u32; 4], out: *mut [u8; 20]) {
    let (text, summary) = (*out.add(id)).split_at_mut(16);
    let mut length = 0;
    for code in *input.add(id) {
        let mut bytes = [0; 4];
        let encoded = char::from_u32(code).unwrap_or('?').encode_utf8(&mut bytes).len();
        for (to, from) in text.iter_mut().skip(length).zip(&bytes[..encoded]) {
            *to = *from;
        }
        length += encoded;
    }
    let decoded = core::str::from_utf8_unchecked(&text[..length.min(16)]);
    let sum = decoded.chars().rev().fold(0u32, |sum, letter| sum.rotate_left(5) ^ letter as u32);
    summary.copy_from_slice(&sum.to_be_bytes());
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    loop {}
}
