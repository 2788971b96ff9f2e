//! Reading the dynamic loader's tables: our own path, and the functions that ours stand in front of.
//!
//! `dlsym` would do, but it allocates, takes a lock and resets `dlerror`. The objects that a program starts with never
//! change, so reading their tables is safe at any time.

use core::sync::atomic::{AtomicPtr, AtomicUsize, Ordering::Relaxed};

use crate::format::FOR_THE_SHELL;
use crate::machine::{CALL_RELOCATIONS, PAGE};
use crate::program::{PT_RELRO, Segment};
use crate::sys::{self, Protection, Text};

/// The public part of the loader's `link_map`.
#[repr(C)]
struct Object {
    base: usize,
    name: Text,
    dynamic: *const [usize; 2],
    next: *const Object,
}

#[repr(C)]
struct Rendezvous {
    version: i32,
    first: *const Object,
}

#[repr(C)]
struct Symbol {
    name: u32,
    info: u8,
    other: u8,
    section: u16,
    value: usize,
    size: usize,
}

#[repr(C)]
struct Relocation {
    offset: usize,
    kind: u32,
    symbol: u32,
    addend: isize,
}

unsafe extern "C" {
    static _r_debug: Rendezvous;
    static _DYNAMIC: [usize; 2];
}

pub(crate) const DT_NEEDED: usize = 1;
const DT_PLTRELSZ: usize = 2;
pub(crate) const DT_STRTAB: usize = 5;
const DT_SYMTAB: usize = 6;
const DT_RELA: usize = 7;
const DT_RELASZ: usize = 8;
const DT_JMPREL: usize = 23;
const DT_GNU_HASH: usize = 0x6fff_fef5;
const DT_VERSYM: usize = 0x6fff_fff0;

fn objects_from(first: *const Object) -> impl Iterator<Item = &'static Object> {
    // SAFETY: the loader's list, whose entries stay for as long as their objects do.
    core::iter::successors(unsafe { first.as_ref() }, |object| unsafe {
        object.next.as_ref()
    })
}

fn program() -> Option<&'static Object> {
    // SAFETY: the loader sets it before any code of ours runs.
    unsafe { _r_debug.first.as_ref() }
}

fn own_object() -> Option<&'static Object> {
    static OWN: AtomicPtr<Object> = AtomicPtr::new(core::ptr::null_mut());
    if let Some(known) = objects_from(OWN.load(Relaxed)).next() {
        return Some(known);
    }
    let own = objects_from(program()?).find(|object| object.dynamic == &raw const _DYNAMIC)?;
    OWN.store(core::ptr::from_ref(own).cast_mut(), Relaxed);
    Some(own)
}

pub(crate) fn own_path() -> &'static [u8] {
    // SAFETY: the loader keeps the name that it loaded the object by.
    own_object().map_or(b"", |own| unsafe { sys::bytes_of(own.name) })
}

pub(crate) fn is_loaded_as(name: &str) -> bool {
    own_path().ends_with(name.as_bytes())
}

/// The address of the function that the program would have called without us. `name` ends in a zero.
pub(crate) fn next_function(name: &str, cache: &AtomicUsize) -> Option<usize> {
    match cache.load(Relaxed) {
        0 => find_next(name.as_bytes()).inspect(|found| cache.store(*found, Relaxed)),
        known => Some(known),
    }
}

#[inline(never)]
fn find_next(name: &[u8]) -> Option<usize> {
    // In a shell, the library comes last in the list but stands in front of all.
    let behind = if is_loaded_as(FOR_THE_SHELL) {
        program()?
    } else {
        own_object()?
    };
    let own = own_object()?;
    objects_from(behind.next)
        .filter(|object| !core::ptr::eq(*object, own))
        .find_map(|object| object.function(name))
}

impl Object {
    fn value_of(&self, tag: usize) -> Option<usize> {
        let mut entry = self.dynamic;
        loop {
            // SAFETY: the section ends in a tag of zero.
            match unsafe { *entry.as_ref()? } {
                [0, _] => return None,
                [found, value] if found == tag => return Some(value),
                _ => entry = entry.wrapping_add(1),
            }
        }
    }

    /// The loader adds the base to these addresses, but not where the section is read-only.
    fn table<T>(&self, tag: usize) -> Option<*const T> {
        let value = self.value_of(tag)?;
        let base = if value < self.base { self.base } else { 0 };
        Some((base + value) as *const T)
    }

    /// A symbol, and its name with the zero.
    fn symbol(&self, index: usize) -> Option<(&Symbol, &[u8])> {
        // SAFETY: the index comes from this object's own tables.
        unsafe {
            let symbol = &*self.table::<Symbol>(DT_SYMTAB)?.add(index);
            let name = self.table::<u8>(DT_STRTAB)?.add(symbol.name as usize);
            let length = sys::bytes_of(name.cast()).len() + 1;
            Some((symbol, core::slice::from_raw_parts(name, length)))
        }
    }

    /// The default version of a function that this object defines, found through its GNU hash table.
    fn function(&self, name: &[u8]) -> Option<usize> {
        let (_zero, letters) = name.split_last()?;
        let hash = letters.iter().fold(5381_u32, |hash, byte| {
            hash.wrapping_mul(33).wrapping_add(u32::from(*byte))
        });
        let table = self.table::<u32>(DT_GNU_HASH)?;
        // SAFETY: the table's layout is a header, a filter of 64-bit words, the buckets, and the chains.
        unsafe {
            let [bucket_count, first_symbol, filter_words, _] = *table.cast::<[u32; 4]>();
            let buckets = table.add(4 + 2 * filter_words as usize);
            let chains = buckets.add(bucket_count as usize);
            let mut index = *buckets.add(hash.checked_rem(bucket_count)? as usize);
            loop {
                let link = *chains.add(index.checked_sub(first_symbol)? as usize);
                if link | 1 == hash | 1
                    && let Some(address) = self.function_at(index as usize, name)
                {
                    return Some(address);
                }
                index = (link & 1 == 0).then_some(index + 1)?;
            }
        }
    }

    fn function_at(&self, index: usize, wanted: &[u8]) -> Option<usize> {
        const FUNCTION: u8 = 2;
        const OLD_VERSION: u16 = 0x8000;
        let (symbol, name) = self.symbol(index)?;
        // SAFETY: there is one version for each symbol.
        let version = (self.table::<u16>(DT_VERSYM)).map_or(0, |all| unsafe { *all.add(index) });
        let is_it = name == wanted
            && symbol.info & 15 == FUNCTION
            && symbol.section != 0
            && version & OLD_VERSION == 0;
        is_it.then_some(self.base + symbol.value)
    }

    fn relocations(&self, table: usize, size: usize) -> &[Relocation] {
        let count = self.value_of(size).unwrap_or(0) / size_of::<Relocation>();
        // SAFETY: the table is as long as the object says.
        self.table(table).map_or(&[], |first| unsafe {
            core::slice::from_raw_parts(first, count)
        })
    }
}

/// The command's shell started before it could be given the library, so its calls are bound already. This binds them as
/// the loader would have, so that the shell's redirects and the programs that it starts are seen.
pub(crate) fn redirect_the_programs_calls() -> Option<()> {
    let program = program()?;
    let own = own_object()?;
    let (start, length) = read_only_after_loading(program)?;
    // SAFETY: these pages hold only addresses, and become read-only again below.
    unsafe { sys::protect(start, length, Protection::Writable).ok()? };
    let mut starts_programs = false;
    let tables = [(DT_JMPREL, DT_PLTRELSZ), (DT_RELA, DT_RELASZ)];
    for (table, size) in tables {
        for relocation in program.relocations(table, size) {
            if CALL_RELOCATIONS.contains(&relocation.kind)
                && let Some((_, name)) = program.symbol(relocation.symbol as usize)
                && let Some(ours) = own.function(name)
            {
                // SAFETY: the slot in which the loader put the function of this name.
                unsafe { ((program.base + relocation.offset) as *mut usize).write(ours) };
                starts_programs |= name == b"execve\0";
            }
        }
    }
    // SAFETY: as the loader left them.
    let _ = unsafe { sys::protect(start, length, Protection::ReadOnly) };
    starts_programs.then_some(())
}

/// The pages that the loader closed after filling them in: their start and length.
fn read_only_after_loading(program: &Object) -> Option<(usize, usize)> {
    const AT_PHDR: usize = 3;
    const AT_PHNUM: usize = 5;
    let getauxval = find_next(b"getauxval\0")?;
    // SAFETY: that is its type, and it gives the program's own headers.
    let segments: &[Segment] = unsafe {
        let getauxval = core::mem::transmute::<usize, extern "C" fn(usize) -> usize>(getauxval);
        core::slice::from_raw_parts(getauxval(AT_PHDR) as *const _, getauxval(AT_PHNUM))
    };
    let Some(closed) = segments.iter().find(|segment| segment.kind == PT_RELRO) else {
        return Some((0, 0));
    };
    let first = program.base + closed.address as usize;
    let start = first / PAGE * PAGE;
    let end = (first + closed.memory_bytes as usize) / PAGE * PAGE;
    Some((start, end - start))
}

/// Calls the function that ours stands in front of. `$($name)` are its arguments, with their types.
macro_rules! next {
    ($function:ident($($name:ident: $type:ty),*) -> $result:ty) => {{
        static CACHE: core::sync::atomic::AtomicUsize = core::sync::atomic::AtomicUsize::new(0);
        match $crate::loader::next_function(concat!(stringify!($function), "\0"), &CACHE) {
            // SAFETY: the function has this type, and gets what the program gave.
            Some(address) => unsafe {
                core::mem::transmute::<usize, unsafe extern "C" fn($($type),*) -> $result>(address)($($name),*)
            },
            None => $crate::loader::missing() as $result,
        }
    }};
}
pub(crate) use next;

/// A program found one of our functions that its C library is too old to have.
#[cold]
pub(crate) fn missing() -> isize {
    if let Some(address) = find_next(b"__errno_location\0") {
        // SAFETY: that is its type, and it gives this thread's `errno`.
        unsafe {
            *core::mem::transmute::<usize, extern "C" fn() -> *mut i32>(address)() = sys::ENOSYS
        };
    }
    -1
}

/// Defines functions of the C library that do `$before` and then call the real one. An optional last argument is
/// declared like any other, since it comes in the same register.
macro_rules! in_front_of {
    ($([$($function:ident),+] $arguments:tt -> $result:ty $before:block)+) => {
        $($($crate::loader::in_front_of!(@one $function $arguments -> $result $before);)+)+
    };
    (@one $function:ident($($name:ident: $type:ty),*) -> $result:ty $before:block) => {
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $function($($name: $type),*) -> $result {
            $before;
            $crate::loader::next!($function($($name: $type),*) -> $result)
        }
    };
}
pub(crate) use in_front_of;
