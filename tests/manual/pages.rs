//! Generated parts, examples, tables and links.

use std::path::PathBuf;

use clap::{CommandFactory, Parser};
use doover::cli::Cli;
use doover::settings::{KEYS, Settings};

use crate::support::Sandbox;
use crate::{files_below, in_repository, quoted, read};

const MARKER: &str = "<!-- Generated from the definitions in src/cli/arguments.rs. -->\n";

fn pages() -> Vec<(PathBuf, String)> {
    let paths = files_below(&in_repository("docs"), "md")
        .into_iter()
        .chain(["README.md", "CHANGELOG.md"].map(in_repository));
    paths
        .map(|path| (path.clone(), std::fs::read_to_string(path).unwrap()))
        .collect()
}

fn fenced<'a>(page: &'a str, language: &'a str) -> impl Iterator<Item = &'a str> {
    page.split("```")
        .skip(1)
        .step_by(2)
        .filter_map(move |block| block.strip_prefix(language)?.strip_prefix('\n'))
}

fn reference() -> String {
    let mut command = Cli::command();
    command.build();
    let section = |command: &clap::Command| {
        let help = command
            .clone()
            .term_width(120)
            .help_template("{usage}\n\n{all-args}")
            .mut_args(|argument| {
                let is_everywhere = ["help", "json"].contains(&argument.get_id().as_str());
                argument.hide(is_everywhere)
            });
        let help = { help }.render_help().to_string();
        format!(
            "\n### {}\n\n{}.\n\n```text\n{}\n```\n",
            command.get_name(),
            command.get_about().unwrap(),
            help.trim_end()
        )
    };
    command
        .get_subcommands()
        .filter(|command| command.get_name() != "help")
        .map(section)
        .collect()
}

#[test]
fn the_command_reference_is_generated() {
    let page = read("docs/commands.md");
    let fresh = format!(
        "{}{MARKER}{}",
        page.split(MARKER).next().unwrap(),
        reference()
    );
    if std::env::var_os("DOOVER_BLESS").is_some() {
        std::fs::write(in_repository("docs/commands.md"), &fresh).unwrap();
    }
    assert_eq!(
        read("docs/commands.md"),
        fresh,
        "run this test with DOOVER_BLESS=1"
    );
}

#[track_caller]
fn assert_parses(line: &str) {
    let words = shlex::split(line).unwrap_or_else(|| panic!("`{line}` has an open quote"));
    let own = words
        .iter()
        .take_while(|word| !["|", ">", "<"].contains(&word.as_str()));
    let fault = Cli::try_parse_from(own).err().filter(|error| {
        error.kind() != clap::error::ErrorKind::MissingRequiredArgument && error.use_stderr()
    });
    assert!(fault.is_none(), "`{line}`: {}", fault.unwrap());
}

#[test]
fn every_command_has_an_example_that_parses() {
    for command in Cli::command().get_subcommands() {
        let examples = command
            .get_after_help()
            .unwrap_or_else(|| panic!("{} has no example", command.get_name()))
            .to_string();
        assert!(examples.contains(&format!("doover {}", command.get_name())));
        examples.lines().skip(1).for_each(assert_parses);
    }
}

#[test]
fn every_command_line_in_the_manual_parses() {
    for (_, page) in pages() {
        let prose: String = page.split("```").step_by(2).collect();
        let lines = fenced(&page, "sh")
            .flat_map(str::lines)
            .chain(quoted(&prose));
        lines
            .filter(|line| line.starts_with("doover "))
            .for_each(|line| assert_parses(&line.replace(" ID", " 1")));
    }
}

#[test]
fn every_link_leads_somewhere() {
    for (path, page) in pages() {
        let links = page
            .split("](")
            .skip(1)
            .map(|rest| rest.split([')', '#']).next().unwrap());
        // The pictures are not part of the published package.
        let is_checked = |link: &&str| {
            !link.starts_with("http")
                && (!link.contains("screenshots") || in_repository("screenshots").exists())
        };
        for link in links.filter(is_checked) {
            assert!(
                path.parent().unwrap().join(link).exists(),
                "{} links to {link}",
                path.display()
            );
        }
    }
}

#[test]
fn the_settings_page_has_every_key_with_its_real_default() {
    let page = read("docs/settings.md");
    let resolve = |variables: Vec<(String, String)>| {
        let settings = Settings::resolve(
            variables
                .into_iter()
                .chain([("HOME".to_owned(), "/nowhere".to_owned())])
                .collect(),
        )
        .unwrap();
        format!(
            "{:?}",
            Settings {
                env: Default::default(),
                ..settings
            }
        )
    };
    let default_of = |key: &str| match key {
        "skip_dirs" => quoted(
            page.split("## Build folders")
                .nth(1)
                .unwrap()
                .split("\n## ")
                .next()
                .unwrap(),
        )
        .collect::<Vec<_>>()
        .join(","),
        _ => page
            .split(&format!("| `{key}` | "))
            .nth(1)
            .unwrap()
            .split(" |")
            .next()
            .unwrap()
            .replace('`', ""),
    };
    assert_eq!(
        resolve(
            KEYS.map(|key| (format!("DOOVER_{}", key.to_uppercase()), default_of(key)))
                .to_vec()
        ),
        resolve(Vec::new())
    );
}

#[test]
fn the_example_settings_and_rules_load() {
    let sandbox = Sandbox::empty();
    sandbox.install_example(&["devto.yaml", "crontab.yaml"]);
    std::fs::write(
        sandbox.store().join("config.toml"),
        fenced(&read("docs/settings.md"), "toml").next().unwrap(),
    )
    .unwrap();
    for (number, rules) in pages()
        .iter()
        .flat_map(|(_, page)| fenced(page, "yaml"))
        .enumerate()
    {
        std::fs::write(
            sandbox.store().join(format!("registry.d/{number}.yaml")),
            rules,
        )
        .unwrap();
    }
    sandbox.doover("init");
    sandbox.doover("doctor");
    assert_eq!(sandbox.json("status")["keep_days"], 14);
    assert_eq!(sandbox.json("explain -- zap x")["effect"], "destructive");
}

#[test]
fn the_json_tables_list_the_real_fields() {
    let (page, sandbox) = (read("docs/commands.md"), Sandbox::new());
    sandbox.agent("rm notes.txt");
    let (show, plan) = (sandbox.json("show 1"), sandbox.json("undo 1 --dry-run"));
    let objects = [
        ("Action", sandbox.json("log")[0].clone()),
        ("Change", show["changes"][0].clone()),
        ("Step", plan["steps"][0].clone()),
        ("Plan", plan),
    ];
    let reports = [
        "explain -- ls",
        "status",
        "doctor",
        "gc",
        "init",
        "forget 1",
    ]
    .map(|line| {
        (
            format!("`{}`", line.split(' ').next().unwrap()),
            sandbox.json(line),
        )
    });
    for (name, real) in objects
        .map(|(name, real)| (name.to_owned(), real))
        .into_iter()
        .chain(reports)
    {
        let row = page
            .lines()
            .find_map(|line| line.strip_prefix(&format!("| {name} |")))
            .unwrap();
        assert_eq!(
            quoted(row).collect::<Vec<_>>(),
            real.as_object().unwrap().keys().collect::<Vec<_>>(),
            "{name}"
        );
    }
}

#[test]
fn the_rule_count_is_current() {
    assert!(read("docs/rules.md").contains(&format!(
        "There are {}, counting",
        doover::risk::shipped_rule_count()
    )));
}
