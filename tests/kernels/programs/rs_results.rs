//! Decodes variable-length records through nested results with the question mark.
// launch: groups=[1], size=[8], args=[words(32), zeros(16), value("<I", 15)]
#![no_std]

enum Fault {
    Short(usize),
    Large { value: u32, at: u8 },
}

fn number(bytes: &mut &[u8]) -> Result<u32, Fault> {
    let mut value = 0;
    for at in 0..3u8 {
        let (byte, rest) = bytes.split_first().ok_or(Fault::Short(at.into()))?;
        *bytes = rest;
        value |= u32::from(byte & 127) << (7 * at);
        if *byte < 128 {
            return Ok(value);
        }
    }
    Err(Fault::Large { value, at: bytes.len() as u8 })
}

fn record(mut bytes: &[u8]) -> Result<(u32, [u16; 3]), Fault> {
    let mut field = || number(&mut bytes).map(|value| value as u16);
    let fields = [field()?, field()?, field()?];
    Ok((number(&mut bytes)?, fields))
}

#[no_mangle]
pub unsafe extern "C" fn body(id: usize, input: *const [u8; 16], out: *mut [u32; 2], length: u32) {
    *out.add(id) = match record(&(&*input.add(id))[..length as usize - id]) {
        Ok((key, fields)) => [key, fields.iter().copied().map(u32::from).sum()],
        Err(Fault::Short(at)) => [1, at as u32],
        Err(Fault::Large { value, at }) => [value, at.into()],
    };
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    loop {}
}
