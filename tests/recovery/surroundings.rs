//! What a command reaches beyond the project without naming it.

use crate::support::{Sandbox, opaque};

#[test]
fn an_opaque_command_covers_where_the_projects_links_lead() {
    let sandbox = Sandbox::new();
    sandbox.sh("ln -s ~/elsewhere/a.txt src/shared; ln -s ../elsewhere/deep deep; ln -s ~/elsewhere/new later");
    for command in ["echo x > src/shared", "rm deep/b.txt", "echo x > later"] {
        sandbox.assert_round_trip(&opaque(command));
    }
}

#[test]
fn a_link_to_the_home_a_cache_or_a_large_folder_is_not_followed() {
    let sandbox = Sandbox::new();
    sandbox.sh(
        "mkdir -p ~/.cache/out ~/big; echo in-cache > ~/.cache/out/x; echo in-big > ~/big/x
        truncate -s 600M ~/big/disk; ln -s ~ home; ln -s ~/.cache/out out; ln -s ~/big big",
    );
    for _ in 0..2 {
        let id = sandbox.agent(&opaque("rm notes.txt"));
        sandbox.doover(&format!("undo {id}"));
    }
    for text in ["outer", "in-cache", "in-big"] {
        assert!(!sandbox.store_holds(text), "{text}");
    }
}

#[test]
fn an_opaque_command_covers_the_start_up_files_and_gits_settings() {
    let sandbox = Sandbox::new();
    sandbox.sh("mkdir -p ~/.config/git; echo a > ~/.profile; echo '# b' > ~/.config/git/config; ln -s elsewhere/a.txt ~/.bashrc");
    for command in [
        ": > ~/.profile",
        "echo x > ~/.zshrc",
        "echo x >> ~/.bashrc",
        "rm ~/.config/git/config",
    ] {
        sandbox.assert_round_trip(&opaque(command));
    }
}

#[test]
fn an_opaque_command_covers_the_other_work_trees_less_their_build_folders() {
    needs!("git");
    let sandbox = Sandbox::with_git();
    sandbox.sh(
        "for n in 1 2; do git worktree add -q -b b$n ~/trees/$n; echo $n > ~/trees/$n/wip; done
        mkdir ~/trees/1/node_modules; echo installed-there > ~/trees/1/node_modules/x",
    );
    sandbox.assert_round_trip(&opaque("rm ~/trees/1/wip; echo x > ~/trees/2/docs/faq.md"));
    assert!(!sandbox.store_holds("installed-there"));
    sandbox.assert_round_trip(&opaque("git worktree remove --force ~/trees/2"));
}

#[test]
fn an_opaque_command_in_a_linked_work_tree_covers_the_main_one() {
    needs!("git");
    let sandbox = Sandbox::with_git();
    sandbox.sh("git worktree add -q -b b .trees/one");
    let before = sandbox.tree();
    let mut call = sandbox.shell_call(&opaque("rm ../../notes.txt ../../docs/guide.md"));
    call["cwd"] = sandbox.project.join(".trees/one").to_str().unwrap().into();
    sandbox.before(&call);
    sandbox.sh("rm notes.txt docs/guide.md");
    sandbox.after(&call, (0, 5000));
    sandbox.doover(&format!("undo {}", sandbox.last_id()));
    sandbox.assert_tree(&before, "after undo");
}

#[test]
fn git_covers_what_it_tracks_in_a_work_tree_that_is_the_home() {
    needs!("git");
    let sandbox = Sandbox::new();
    sandbox.sh("cd; git config --global user.name dev; git config --global user.email dev@example.com
        git init -q -b main; git add elsewhere; git commit -qm one
        git checkout -qb other; mkdir -p tool/deep; echo x > tool/deep/rc; git add tool; git commit -qm two
        git checkout -q main; echo mine >> elsewhere/deep/b.txt");
    for command in [
        "cd; git checkout -q .",
        "git reset -q --hard",
        "git -C ~ checkout -qf other",
    ] {
        sandbox.assert_round_trip(command);
    }
    sandbox.sh("mv ~/.git ~/.dotfiles");
    sandbox.assert_round_trip("git --git-dir=$HOME/.dotfiles --work-tree=$HOME reset -q --hard");
}

#[test]
fn explain_lists_a_link_and_the_file_that_is_saved_through_it() {
    let sandbox = Sandbox::new();
    let paths = |line: &str| sandbox.json(&format!("explain -- '{line}'"))["paths"].to_string();
    assert!(
        paths("echo > link").contains("project/link")
            && paths("echo > link").contains("src/util.py")
    );
    assert!(!paths("rm link").contains("src/util.py"));
}
