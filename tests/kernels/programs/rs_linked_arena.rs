//! Links nodes on the stack by references in cells, and walks the list that results.
// launch: groups=[1], size=[4], args=[words(24, 1000), zeros(8)]
#![no_std]

use core::cell::Cell;

struct Node<'a> {
    value: u32,
    next: Cell<Option<&'a Node<'a>>>,
}

#[no_mangle]
pub unsafe extern "C" fn body(id: usize, input: *const [u32; 6], out: *mut [u32; 2]) {
    let nodes = (*input.add(id)).map(|value| Node { value, next: Cell::new(None) });
    let head = Cell::new(None);
    for node in &nodes {
        let mut link: &Cell<Option<&Node>> = &head;
        while let Some(next) = link.get().filter(|next| next.value < node.value) {
            link = &next.next;
        }
        node.next.set(link.replace(Some(node)));
    }
    let sorted = core::iter::successors(head.get(), |node| node.next.get());
    *out.add(id) = sorted.fold([0, 0], |[hash, count], node| [hash.wrapping_mul(1009) + node.value, count + 1]);
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    loop {}
}
