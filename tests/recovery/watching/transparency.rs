//! A command that is followed prints the same, and ends the same, as one that is not.

use super::{Claude, PAUSE};
use crate::support::{Sandbox, can_run, has_program, text_of};

impl Claude {
    /// Runs `text` without doover and with it, and gives the programs that were not followed.
    #[track_caller]
    pub(super) fn assert_transparent(&self, text: &str) -> String {
        let command = self.script(text);
        let plain = self.shell_for(":", &command).output().unwrap();
        let call = self.shell_call(&command);
        self.before(&call);
        let traced = self.execute(&call);
        let id = self.finish(&call, &traced);
        assert_eq!(text_of(&traced), text_of(&plain), "{text}");
        assert_eq!(traced.status, plain.status, "{text}");
        let watched = &self.json(&format!("show {id}"))["watched"];
        assert_eq!(watched["method"], "trace", "{text}");
        watched["not_followed"].to_string()
    }

    /// Whether `source` compiles to `./program` here.
    fn compiles(&self, compiler: &str, source: &str) -> bool {
        std::fs::write(self.home.with_file_name("program.c"), source).unwrap();
        let mut shell = self.command("sh");
        let shell = shell.args(["-c", &format!("{compiler} ../../program.c -o program")]);
        can_run(compiler, shell.output().unwrap().status.success())
    }
}

const WRITES_A_FILE: &str = r#"#include <stdio.h>
    int main(void) { FILE *file = fopen("out", "w"); fputs("x", file); printf("%d\n", fclose(file)); return 3; }"#;

#[test]
fn the_shell_and_its_programs_find_all_as_it_was() {
    for shell in ["bash", "zsh"].into_iter().filter(|it| has_program(it)) {
        let claude = Claude::start(Sandbox::new()).in_shell(shell);
        for text in [
            "env | sort; env -i env; trap; umask; ls /proc/self/fd; grep NoNewPrivs /proc/self/status",
            "LD_PRELOAD=libm.so.6 sh -c 'printenv LD_PRELOAD'; LD_PRELOAD= env | grep PRELOAD",
            "set -eux; rm missing",
            "ldd /bin/sh | cut -d'(' -f1; LD_TRACE_LOADED_OBJECTS=1 /bin/sh | cut -d'(' -f1",
            "ulimit -f 1; echo small > ~/elsewhere/a.txt; sh -c 'echo small > ~/elsewhere/a.txt'",
            "ulimit -n 4; touch ~/elsewhere/a.txt",
            "cd ~/elsewhere; ln a.txt twin; rm twin; mv a.txt b; stat -c %h b; mv b a.txt",
            "echo 'echo no interpreter' > plain; chmod +x plain; ./plain; env ./plain",
            "env $(seq -f 'V%g=1' 5000) env | grep -c '^V'",
        ] {
            claude.assert_transparent(text);
        }
    }
}

#[test]
fn the_c_librarys_functions_work_as_ever() {
    let claude = Claude::start(Sandbox::new());
    let source = r#"#define _GNU_SOURCE
        #include <errno.h>
        #include <fcntl.h>
        #include <stdio.h>
        #include <stdlib.h>
        #include <sys/wait.h>
        #include <unistd.h>
        #define IN_CHILD(call) if (!fork()) { call; _exit(9); } wait(&status); printf("%d\n", status)
        int main(void) {
            int status; char *one[] = {"ONE=1", 0};
            setvbuf(stdout, 0, _IONBF, 0);
            errno = 77; close(open("made", O_WRONLY | O_CREAT, 0600)); unlink("made"); printf("%d\n", errno);
            status = unlink((char *)8); printf("%d %d\n", status, errno);
            IN_CHILD(execl("/bin/echo", "echo", "1", "2", "3", "4", "5", "6", "7", "8", (char *)0));
            IN_CHILD(execlp("echo", "echo", "found", (char *)0));
            IN_CHILD(execle("/usr/bin/env", "env", "A=1", "B=2", "C=3", "D=4", "E=5", (char *)0, one));
            IN_CHILD(printf("%d\n", execl("/missing", "missing", (char *)0)));
            printf("%d %d\n", system("echo \"$0\" 'it'\\''s' $#; env | sort; nothing-like-it"), system("kill $$"));
            int locked = open("../elsewhere/a.txt", O_RDONLY);
            struct flock lock = {F_RDLCK}; fcntl(locked, F_SETLK, &lock);
            open("../elsewhere/a.txt", O_RDWR);
            lock.l_type = F_WRLCK; IN_CHILD(fcntl(locked, F_GETLK, &lock); printf("%d\n", lock.l_type));
        }"#;
    if claude.compiles("cc -w", source) {
        assert_eq!(claude.assert_transparent("./program"), "[]");
    }
}

#[test]
fn a_program_that_filters_its_own_calls_is_not_killed_for_ours() {
    let claude = Claude::start(Sandbox::new());
    let source = r#"#include <fcntl.h>
        #include <linux/filter.h>
        #include <linux/seccomp.h>
        #include <stdio.h>
        #include <sys/prctl.h>
        #include <sys/syscall.h>
        int main(void) {
            struct sock_filter steps[] = {
                BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0), BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_statx, 0, 1),
                BPF_STMT(BPF_RET, SECCOMP_RET_KILL_PROCESS), BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW)};
            struct sock_fprog filter = {4, steps};
            prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter);
            printf("%d\n", open("out", O_WRONLY | O_CREAT, 0600));
        }"#;
    if claude.compiles("cc", source) {
        assert!(claude.assert_transparent("./program").contains("confined"));
    }
}

#[test]
fn programs_of_other_kinds_run_as_ever() {
    let claude = Claude::start(Sandbox::new());
    for (compiler, why) in [
        ("cc -fsanitize=address", "sensitive"),
        ("cc -fsanitize=thread", "[]"),
        ("cc -m32", "other_loader"),
        ("musl-gcc", "other_loader"),
        ("cc -Wl,--no-as-needed -l:libjemalloc.so.2", "[]"),
    ] {
        if claude.compiles(compiler, WRITES_A_FILE) {
            let not_followed = claude.assert_transparent("./program");
            assert!(not_followed.contains(why), "{compiler}: {not_followed}");
        }
    }
}

#[test]
fn a_sandbox_that_hides_the_library_hears_nothing_of_it() {
    let claude = Claude::start(Sandbox::new());
    if has_program("bwrap") {
        claude.assert_transparent(
            "bwrap --ro-bind / / --tmpfs /var/tmp sh -c 'env | grep -c PRELOAD'",
        );
    }
    if has_program("unshare") {
        claude.assert_transparent(
            "unshare -rm sh -c 'mount -t tmpfs none /var/tmp; /bin/echo inside'",
        );
    }
}

#[test]
fn a_command_goes_on_when_doover_is_removed_halfway() {
    let claude = Claude::start(Sandbox::new());
    let text = format!("sh -c '{PAUSE}; rm notes.txt; /bin/echo 1' 2>&1; /bin/echo 2 2>&1");
    let call = claude.shell_call(&claude.script(&text));
    claude.before(&call);
    let shell = claude.start_and_pause(&call);
    claude.sh(&format!("rm -r ~/.doover {}", claude.runs().display()));
    let output = shell.wait_with_output().unwrap();
    assert_eq!(
        (text_of(&output).as_str(), output.status.code()),
        ("1\n2\n", Some(0))
    );
}
