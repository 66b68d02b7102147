//! The allocator. A job makes and frees a million small blocks and then ends, which mimalloc does several times
//! faster than the C library. A daemon stays with the C library, which holds less while idle.

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicBool, Ordering};

use mimalloc::MiMalloc;

/// For `#[global_allocator]`.
pub struct Heap;

static FAVOURS_SPEED: AtomicBool = AtomicBool::new(false);

/// From now on this process allocates for speed. There is no way back.
pub fn favour_speed() {
    FAVOURS_SPEED.store(true, Ordering::Relaxed);
}

#[inline]
fn favours_speed() -> bool {
    FAVOURS_SPEED.load(Ordering::Relaxed)
}

/// Whoever holds one of mimalloc's blocks has it from a thread that saw the flag set, and so sees it set too.
#[allow(unsafe_code)]
#[inline]
fn is_mimallocs(block: *mut u8) -> bool {
    // SAFETY: it looks the address up in mimalloc's own table, and does not read the block.
    favours_speed() && unsafe { mimalloc::sys::mi_any_heap_contains(block.cast()) }
}

// SAFETY: each method passes its caller's guarantees on to one of two sound allocators, and a block always goes back
// to the one that it came from.
#[allow(unsafe_code)]
unsafe impl GlobalAlloc for Heap {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        unsafe { if favours_speed() { MiMalloc.alloc(layout) } else { System.alloc(layout) } }
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        unsafe { if favours_speed() { MiMalloc.alloc_zeroed(layout) } else { System.alloc_zeroed(layout) } }
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        unsafe { if is_mimallocs(block) { MiMalloc.dealloc(block, layout) } else { System.dealloc(block, layout) } }
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        unsafe {
            if is_mimallocs(block) {
                MiMalloc.realloc(block, layout, size)
            } else {
                System.realloc(block, layout, size)
            }
        }
    }
}
