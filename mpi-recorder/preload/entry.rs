//! The exported symbols. Each only says which one it is, and jumps to code that all of them share.

use alloc::ffi::CString;
use alloc::format;
use core::sync::atomic::AtomicUsize;
use core::sync::atomic::Ordering::Relaxed;

use crate::function::{Arguments, Function, MOST_ARGUMENTS};
use crate::loader;

/// The System V ABI passes this many arguments in registers, and the others on the stack.
const REGISTER_ARGUMENTS: usize = 6;
/// No function has this address.
const MISSING: usize = 1;

/// One exported name of a function.
pub struct Symbol {
    pub function: &'static Function,
    /// Whether it is the `PMPI_` name. Fortran's bindings call that one.
    pub is_profiling_name: bool,
    /// If this is the `_c` variant, whose counts have 64 bits, the symbol without that ending.
    pub ordinary: Option<&'static Symbol>,
    /// The definition that this symbol hides, or 0 until that is looked for.
    pub next: AtomicUsize,
}

impl Symbol {
    /// The `MPI_` name leads to the next `MPI_` name, so that other tools that wrap MPI still see the call.
    #[inline]
    pub fn next(&self, caller: usize) -> Option<usize> {
        match self.next.load(Relaxed) {
            0 => self.find(caller),
            MISSING => None,
            address => Some(address),
        }
    }

    #[cold]
    fn find(&self, caller: usize) -> Option<usize> {
        let prefix = if self.is_profiling_name { "P" } else { "" };
        let suffix = if self.ordinary.is_some() { "_c" } else { "" };
        let name = CString::new(format!("{prefix}{}{suffix}", self.function.name)).ok()?;
        let found = loader::next_symbol(&name, caller);
        // MPI may be loaded later, so a symbol is only missing for good if its ordinary variant is there.
        let missing = || self.ordinary?.next(caller).and(Some(MISSING));
        self.next.store(found.or_else(missing).unwrap_or(0), Relaxed);
        found
    }
}

/// The stack as `enter` leaves it. The caller's further arguments follow.
#[repr(C)]
pub struct Frame {
    registers: [usize; REGISTER_ARGUMENTS],
    alignment: usize,
    return_address: usize,
}

impl Frame {
    /// Where the return address lies on the stack.
    pub fn return_slot(frame: *const Self) -> *const usize {
        frame.wrapping_byte_add(core::mem::offset_of!(Self, return_address)).cast()
    }

    /// # Safety
    ///
    /// The frame is that of a running call with `count` arguments.
    pub unsafe fn arguments(frame: *const Self, count: usize) -> Arguments {
        let mut arguments = [0; MOST_ARGUMENTS];
        // SAFETY: `enter` stored the registers, and the caller put the rest just above its return address.
        unsafe {
            arguments[..REGISTER_ARGUMENTS].copy_from_slice(&(*frame).registers);
            for (index, argument) in arguments.iter_mut().take(count).skip(REGISTER_ARGUMENTS).enumerate() {
                *argument = frame.add(1).cast::<usize>().add(index).read_volatile();
            }
        }
        arguments
    }
}

/// Calls `intercept` with the symbol in `r11` and a `Frame`. Stable Rust has no other way to a return address.
#[unsafe(naked)]
pub unsafe extern "C" fn enter() {
    core::arch::naked_asm!(
        ".cfi_startproc",
        "sub rsp, 56",
        ".cfi_adjust_cfa_offset 56",
        "mov [rsp], rdi",
        "mov [rsp + 8], rsi",
        "mov [rsp + 16], rdx",
        "mov [rsp + 24], rcx",
        "mov [rsp + 32], r8",
        "mov [rsp + 40], r9",
        "mov rdi, r11",
        "mov rsi, rsp",
        "call {intercept}",
        "add rsp, 56",
        ".cfi_adjust_cfa_offset -56",
        "ret",
        ".cfi_endproc",
        intercept = sym crate::intercept::intercept,
    )
}

/// Exports each row of the table under its `MPI_` and `PMPI_` names. `+c` adds the large-count variants.
macro_rules! wrap {
    ($($name:ident $(+$large:ident)? $signature:literal $action:expr, $form:ident;)*) => {$(
        const _: () = {
            static FUNCTION: $crate::function::Function = $crate::function::Function {
                name: concat!("MPI_", stringify!($name)),
                signature: $signature,
                action: $action,
                form: $crate::function::Form::$form,
            };
            assert!($signature.len() <= $crate::function::MOST_ARGUMENTS);
            wrap!(@variants "" $name $($large)?);
            wrap!(@variants "P" $name $($large)?);
        };
    )*};
    (@variants $prefix:literal $name:ident $($large:ident)?) => {
        const _: () = {
            wrap!(@export ORDINARY $prefix $name "", None);
            $(wrap!(@export LARGE $prefix $name concat!("_", stringify!($large)), Some(&ORDINARY));)?
        };
    };
    (@export $symbol:ident $prefix:literal $name:ident $suffix:expr, $ordinary:expr) => {
        static $symbol: $crate::entry::Symbol = $crate::entry::Symbol {
            function: &FUNCTION,
            is_profiling_name: !$prefix.is_empty(),
            ordinary: $ordinary,
            next: core::sync::atomic::AtomicUsize::new(0),
        };

        const _: () = {
            #[unsafe(naked)]
            #[cfg_attr(not(test), unsafe(export_name = concat!($prefix, "MPI_", stringify!($name), $suffix)))]
            unsafe extern "C" fn exported() {
                core::arch::naked_asm!(
                    "lea r11, [rip + {symbol}]",
                    "jmp {enter}",
                    symbol = sym $symbol,
                    enter = sym $crate::entry::enter,
                )
            }
        };
    };
}
pub(crate) use wrap;
