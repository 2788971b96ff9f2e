//! All that is particular to x86-64: how a system call is made, the calls' numbers, and what takes assembly.

use core::arch::{asm, global_asm};

pub(crate) const ELF_MACHINE: u16 = 62;
pub(crate) const LOADER: &[u8] = b"/ld-linux-x86-64.so.2\0";
/// The relocations that fill a slot with a function's address.
pub(crate) const CALL_RELOCATIONS: [u32; 2] = [6, 7];
pub(crate) const PAGE: usize = 4096;

pub(crate) const O_DIRECTORY: i32 = 0o200_000;
pub(crate) const O_NOFOLLOW: i32 = 0o400_000;

pub(crate) mod number {
    pub(crate) const OPEN: usize = 2;
    pub(crate) const CLOSE: usize = 3;
    pub(crate) const MMAP: usize = 9;
    pub(crate) const MPROTECT: usize = 10;
    pub(crate) const MUNMAP: usize = 11;
    pub(crate) const IOCTL: usize = 16;
    pub(crate) const PREAD: usize = 17;
    pub(crate) const PWRITE: usize = 18;
    pub(crate) const GETPID: usize = 39;
    pub(crate) const SENDFILE: usize = 40;
    pub(crate) const EXECVE: usize = 59;
    pub(crate) const FCNTL: usize = 72;
    pub(crate) const GETCWD: usize = 79;
    pub(crate) const FCHMOD: usize = 91;
    pub(crate) const GETEUID: usize = 107;
    pub(crate) const STATFS: usize = 137;
    pub(crate) const PIVOT_ROOT: usize = 155;
    pub(crate) const GETTID: usize = 186;
    pub(crate) const LGETXATTR: usize = 192;
    pub(crate) const LLISTXATTR: usize = 195;
    pub(crate) const GETDENTS: usize = 217;
    pub(crate) const CLOCK_GETTIME: usize = 228;
    pub(crate) const OPENAT: usize = 257;
    pub(crate) const MKDIRAT: usize = 258;
    pub(crate) const UNLINKAT: usize = 263;
    pub(crate) const RENAMEAT: usize = 264;
    pub(crate) const LINKAT: usize = 265;
    pub(crate) const SYMLINKAT: usize = 266;
    pub(crate) const READLINKAT: usize = 267;
    pub(crate) const FACCESSAT: usize = 269;
    pub(crate) const PRLIMIT: usize = 302;
    pub(crate) const RENAMEAT2: usize = 316;
    pub(crate) const SECCOMP: usize = 317;
    pub(crate) const EXECVEAT: usize = 322;
    pub(crate) const PWRITEV2: usize = 328;
    pub(crate) const STATX: usize = 332;
    pub(crate) const IO_URING_SETUP: usize = 425;
    pub(crate) const MOVE_MOUNT: usize = 429;
    pub(crate) const OPENAT2: usize = 437;
    pub(crate) const LANDLOCK_RESTRICT_SELF: usize = 446;

    /// The older calls that change files, from `truncate` to `chmod`.
    pub(crate) const OLD_FILE_CALLS: [usize; 8] = [76, 82, 83, 84, 85, 87, 88, 90];
}

/// # Safety
/// The arguments must be what the call expects.
pub(crate) unsafe fn system_call(number: usize, arguments: [usize; 6]) -> isize {
    let result;
    // SAFETY: the kernel's convention, with the registers that it overwrites named.
    unsafe {
        asm!(
            "syscall",
            inlateout("rax") number => result,
            in("rdi") arguments[0], in("rsi") arguments[1], in("rdx") arguments[2],
            in("r10") arguments[3], in("r8") arguments[4], in("r9") arguments[5],
            lateout("rcx") _, lateout("r11") _,
            options(nostack),
        );
    }
    result
}

pub(crate) fn trap() -> ! {
    // SAFETY: it ends the process.
    unsafe { asm!("ud2", options(noreturn)) }
}

/// Defines `execl` and its kin, whose arguments come as a list. Laid next to those on the stack, the ones that came in
/// registers make an array, which `$with_array` gets.
macro_rules! takes_a_list {
    ($name:ident => $with_array:ident) => {
        #[unsafe(naked)]
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name() {
            core::arch::naked_asm!(
                "pop rax",
                "push r9", "push r8", "push rcx", "push rdx", "push rsi",
                "mov rsi, rsp",
                "push rax",
                "call {}",
                "pop rcx",
                "add rsp, 40",
                "push rcx",
                "ret",
                sym $with_array,
            )
        }
    };
}
pub(crate) use takes_a_list;

// The compiler calls these. The program's own may be a sanitizer's, which must not see our memory.
global_asm!(
    ".globl memcpy, memmove, memset, memcmp, bcmp, strlen",
    ".hidden memcpy, memmove, memset, memcmp, bcmp, strlen",
    "memmove:",
    "cmp rdi, rsi",
    "jbe memcpy",
    "mov rax, rdi",
    "2: sub rdx, 1",
    "jb 9f",
    "mov cl, [rsi + rdx]",
    "mov [rdi + rdx], cl",
    "jmp 2b",
    "memcpy:",
    "mov rax, rdi",
    "mov rcx, rdx",
    "rep movsb",
    "ret",
    "memset:",
    "mov r8, rdi",
    "mov eax, esi",
    "mov rcx, rdx",
    "rep stosb",
    "mov rax, r8",
    "ret",
    "memcmp:",
    "bcmp:",
    "xor eax, eax",
    "xor ecx, ecx",
    "3: cmp rcx, rdx",
    "je 9f",
    "movzx eax, byte ptr [rdi + rcx]",
    "movzx r8d, byte ptr [rsi + rcx]",
    "inc rcx",
    "sub eax, r8d",
    "je 3b",
    "ret",
    "strlen:",
    "mov rax, -1",
    "4: inc rax",
    "cmp byte ptr [rdi + rax], 0",
    "jne 4b",
    "9: ret",
);
