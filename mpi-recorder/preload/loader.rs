//! Asks the dynamic loader where MPI's symbols are, and what lies at an address.

use alloc::ffi::CString;
use alloc::string::String;
use alloc::vec::Vec;
use core::ffi::{CStr, c_char, c_int, c_void};
use core::ptr::null;

use crate::system::text;

const RTLD_DEFAULT: usize = 0;
const RTLD_NEXT: usize = usize::MAX;
const RTLD_LAZY: c_int = 1;
const RTLD_NOLOAD: c_int = 4;
const RTLD_DL_LINKMAP: c_int = 2;

#[repr(C)]
struct AddressInfo {
    file: *const c_char,
    file_start: usize,
    symbol: *const c_char,
    symbol_start: usize,
}

/// Both `link_map` and `dl_phdr_info` start like this.
#[repr(C)]
struct Module {
    load_address: usize,
    path: *const c_char,
}

type Visitor = extern "C" fn(&Module, usize, &mut Vec<CString>) -> c_int;

unsafe extern "C" {
    fn dlsym(library: usize, name: *const c_char) -> usize;
    fn dlopen(path: *const c_char, flags: c_int) -> usize;
    fn dlclose(library: usize) -> c_int;
    safe fn dlerror() -> *const c_char;
    safe fn dladdr1(
        address: usize,
        info: &mut AddressInfo,
        module: &mut *const Module,
        flags: c_int,
    ) -> c_int;
    fn dl_iterate_phdr(visit: Visitor, paths: *mut c_void) -> c_int;
}

pub struct Place {
    pub path: CString,
    pub load_address: usize,
    pub symbol: String,
}

impl Place {
    pub fn of(address: usize) -> Option<Self> {
        let mut info = AddressInfo { file: null(), file_start: 0, symbol: null(), symbol_start: 0 };
        let mut module = null();
        let is_found = dladdr1(address, &mut info, &mut module, RTLD_DL_LINKMAP) != 0 && !info.file.is_null();
        // SAFETY: On success the loader gives a module, and texts that are C strings or null.
        is_found.then(|| unsafe {
            let path = CStr::from_ptr(info.file).into();
            Self { path, load_address: (*module).load_address, symbol: text(info.symbol) }
        })
    }

    pub fn file_name(&self) -> String {
        self.path.to_string_lossy().rsplit('/').next().unwrap_or_default().into()
    }
}

/// Finds the definition that the code at `caller` would use if the recorder were not there.
///
/// Python loads MPI for one module alone, where `RTLD_NEXT` does not look. So the search goes on in what the
/// caller's module links, and then in all modules, for a caller that is only a foreign-function interface.
pub fn next_symbol(name: &CStr, caller: usize) -> Option<usize> {
    symbol_in(RTLD_NEXT, name).or_else(|| {
        let recorder = Place::of(next_symbol as *const () as usize)?.load_address;
        let is_foreign = |address: &usize| Place::of(*address).is_some_and(|at| at.load_address != recorder);
        let mut paths = Place::of(caller).map(|place| place.path).into_iter().chain(loaded_modules());
        paths.find_map(|path| symbol_of_module(&path, name).filter(is_foreign))
    })
}

/// A program can have its own copy of a library's variable, and then that copy is the one in use.
pub fn variable(name: &CStr, caller: usize) -> Option<usize> {
    symbol_in(RTLD_DEFAULT, name).or_else(|| next_symbol(name, caller))
}

/// Looks in a module that is loaded already. One that has the symbol stays loaded, so the address stays valid.
pub fn symbol_of_module(path: &CStr, name: &CStr) -> Option<usize> {
    // SAFETY: The path is a C string, and with this flag no new code is loaded.
    let module = found(unsafe { dlopen(path.as_ptr(), RTLD_LAZY | RTLD_NOLOAD) })?;
    let address = symbol_in(module, name);
    if address.is_none() {
        // SAFETY: It gives back the reference that was just taken.
        unsafe { dlclose(module) };
    }
    address
}

fn symbol_in(library: usize, name: &CStr) -> Option<usize> {
    // SAFETY: The name is a C string, and the library is open or one of the loader's constants.
    found(unsafe { dlsym(library, name.as_ptr()) })
}

/// Clears the loader's error, which the program would take for one of its own.
fn found(result: usize) -> Option<usize> {
    if result == 0 {
        dlerror();
    }
    (result != 0).then_some(result)
}

fn loaded_modules() -> Vec<CString> {
    extern "C" fn visit(module: &Module, _size: usize, paths: &mut Vec<CString>) -> c_int {
        // SAFETY: The loader gives every module a path, which is empty for the program.
        paths.push(unsafe { CStr::from_ptr(module.path) }.into());
        0
    }
    let mut paths: Vec<CString> = Vec::new();
    // SAFETY: The pointer is of the type that `visit` takes.
    unsafe { dl_iterate_phdr(visit, (&raw mut paths).cast()) };
    paths
}
