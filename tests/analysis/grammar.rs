//! Random command lines that are confined to a scratch home.
//!
//! Every path is built from the words below, which start in the home folder or in the working one.
//! No word has `..` or starts with a slash, variables are never empty, and `cd` and links only
//! lead to such words. So nothing that a line expands to lies outside the home folder.

const FILES: &[&str] = &[
    "a.txt",
    "b.txt",
    "new.txt",
    "src/main.c",
    "~/ext/a.txt",
    "\"$HOME/ext/b.txt\"",
    "~/ext/'my file.md'",
    "~/ext/sub/c.txt",
    "~/ext/new",
    "\"$F\"",
    "\"$D\"/a.txt",
    "\"${F%.txt}.md\"",
    "./\"${F##*/}\"",
    "link",
    "out/a.txt",
    "made/a.txt",
    "\"$D/$(basename \"$F\")\"",
    "\"${A[1]}\"",
    "~/ext/f$((1 + 1))",
    "~/ext/a.txt$(mktemp -p ~/none XXX)",
];
const FOLDERS: &[&str] = &[
    "src",
    "dist",
    "made",
    "~/ext",
    "~/ext/sub",
    "~/ext/sub/",
    "\"$D\"",
    "out",
    "out/",
    "~/proj",
    "~/ext/made",
    "\"$(dirname \"$F\")\"",
    "~/ext/\"$(mktemp -d -p ~/none)\"",
];
const MANY: &[&str] = &[
    "*.txt",
    "./*",
    "~/ext/*",
    "~/ext/*/*.txt",
    "\"$D\"/*.txt",
    "~/ext/{a,b}.txt",
    "made/*",
    "out/*",
    "\"${A[@]}\"",
    "~/ext/[ab].*",
    "*/a.txt",
    "$(ls ~/ext/*.txt)",
    "$(find ~/ext -name '*.txt')",
];
const COMMANDS: &[&str] = &[
    "rm -f <file>",
    "rm -rf <folder>",
    "rm -rf <many>",
    "rmdir <folder>",
    "mv <file> <file>",
    "mv <file> <folder>",
    "mv <folder> <folder>",
    "mv <many> <folder>",
    "cp <file> <file>",
    "cp -R <folder> <folder>",
    "cp <many> <folder>",
    "cp -R <folder>/. <folder>",
    "mkdir -p <folder>",
    "touch <file>",
    "ln -sf ~/ext/a.txt <file>",
    "ln -sfn ~/ext/sub <folder>",
    "ln -f <file> <file>",
    "chmod 700 <file>",
    "chmod -R 750 <folder>",
    "echo x > <file>",
    "echo x >> <file>",
    "echo y | tee <file>",
    "cat > <file> <<< text",
    "sed -i.bak s/./z/ <file>",
    "sed -i.bak 1d <many>",
    "sort -o <file> <file>",
    "uniq <file> <file>",
    "gzip -f <file>",
    "gunzip -f ./*.gz",
    "dd if=/dev/zero bs=1 count=2 of=\"$F\"",
    "tar cf <file> -C <folder> .",
    "tar xf ~/x.tar -C <folder>",
    "awk '{print > \"new.txt\"}' <file>",
    "find <folder> -name '*.txt' -delete",
    "find <folder> -type f -exec rm {} +",
    "find <folder> -name 'a*' -exec mv {} {}.old \\;",
    "find <folder> -name '*.txt' -print0 | xargs -0 rm -f",
    "find <folder> -type f | while read -r f; do echo z > \"$f\"; done",
    "ls <many> | head -1 | xargs rm -f",
    "find <folder> -delete",
    "ls <many> | xargs -I{} sh -c 'rm -f {}'",
    "echo 'rm -f ~/ext/b.txt' | xargs -I{} sh -c {}",
    "rm -rf <folder> && mkdir <folder>",
    "mv -b <file> <file>",
    "install -b <file> <file>",
    "rsync -a --delete <folder>/ <folder>",
    "git clean -fdq",
    "git clean -fq <file>",
    "git clean -fXq dist/none <file>",
    "git clean -n --no-dry-run -fdxq <folder>",
    "git rm -rfq <file>",
    "cd \"$(mktemp -d -p ~/none)\"",
    "cd <folder>",
    "cd <folder>",
    "pushd <folder>",
    "popd",
    "D=<folder>; D=${D:-src}",
    "F=~/ext/sub/c.txt",
    "F=b.txt",
    "A+=(<file>)",
    "cat <file>",
    "ls <many>",
    "grep -c a <file>",
    "sed -n 1p <file>",
    "find <folder> -type f | sort",
    "false",
];
const WRAPPED: &[&str] = &[
    "<line>; <line>",
    "<line>; <line>",
    "<line> && <line>",
    "<line> || <line>",
    "( <line> )",
    "{ <line>; }",
    "{ <line>; } 2> <file>",
    "if [ -e <file> ]; then <line>; else <line>; fi",
    "if [ \"$F\" = b.txt ]; then <line>; fi",
    "if ! { <line>; }; then <line>; fi",
    "for F in ~/ext/*.txt; do <line>; done",
    "for D in ~/ext ~/proj/src; do <line>; done",
    "for i in 1 2; do <line>; [ -e <file> ] && break; done",
    "n=0; while [ $n -lt 2 ]; do n=$((n + 1)); <command>; done",
    "case \"$F\" in *.md) <line>;; b*) <line>;; *) <line>;; esac",
    "run() { local F=$1; <command>; }; run ~/ext/b.txt",
    "echo \"$( <line> )\"",
    "{ <line>; } | cat",
    "eval <quoted>",
    "( trap <quoted> EXIT; <line> )",
    "env D=\"$D\" F=\"$F\" nice bash -c <child>",
];
const ZSH_FILES: &[&str] = &[
    "$F:r.md",
    "$F:t",
    "./${F:t:r}",
    "$F:h/b.txt",
    "$F:s/a.txt/b.txt/",
    "$A[2]",
    "$F:a",
];
const ZSH_FOLDERS: &[&str] = &["$F:h", "${F:h}/sub", "~D"];
const ZSH_MANY: &[&str] = &[
    "$A",
    "~/ext/**/*.txt(.N)",
    "~/ext/(a|b).txt",
    "${^A}.bak",
    "~/ext/f<1-9>",
    "***/c.txt",
];
const ZSH_COMMANDS: &[&str] = &[
    "echo x >! <file>",
    "echo x >>!<file>",
    "echo x &>! <file>",
    "echo x >&| <file>",
    "echo x > <file> > <file>",
    "echo x > <many>",
    "cd home/proj home/ext",
    "echo ~/ext/b.txt | read F",
    "P='~/ext/*.txt'; rm -f $~P",
];
const ARRAY: &str = "A=(b.txt ~/ext/a.txt); ";

#[derive(Clone, Copy, PartialEq)]
pub enum Shell {
    Bash,
    Zsh,
}

pub struct Grammar {
    random: fastrand::Rng,
    shell: Shell,
}

impl Grammar {
    pub fn new(seed: u64, shell: Shell) -> Self {
        Self {
            random: fastrand::Rng::with_seed(seed),
            shell,
        }
    }

    pub fn line(&mut self) -> String {
        let depth = self.random.usize(0..4);
        format!(
            "D=~/ext; F=~/ext/a.txt; {ARRAY}{}",
            self.part("line", depth)
        )
    }

    fn part(&mut self, kind: &str, depth: usize) -> String {
        let (common, of_zsh) = match kind {
            "quoted" => return quoted(&self.part("line", depth)),
            "child" => {
                let outer = std::mem::replace(&mut self.shell, Shell::Bash);
                let line = ARRAY.to_owned() + &self.part("line", depth);
                self.shell = outer;
                return quoted(&line);
            }
            "file" => (FILES, ZSH_FILES),
            "folder" => (FOLDERS, ZSH_FOLDERS),
            "many" => (MANY, ZSH_MANY),
            "line" if depth > 0 => (WRAPPED, WRAPPED),
            _ => (COMMANDS, ZSH_COMMANDS),
        };
        let choices = if self.shell == Shell::Zsh && self.random.u8(..3) == 0 {
            of_zsh
        } else {
            common
        };
        let mut rest = choices[self.random.usize(..choices.len())];
        let mut text = String::new();
        let kinds = [
            "file", "folder", "many", "line", "command", "quoted", "child",
        ];
        let next = |rest: &str| {
            kinds
                .iter()
                .filter_map(|kind| Some((rest.find(&format!("<{kind}>"))?, *kind)))
                .min()
        };
        while let Some((at, kind)) = next(rest) {
            text = text + &rest[..at] + &self.part(kind, depth.saturating_sub(1));
            rest = &rest[at + kind.len() + 2..];
        }
        text + rest
    }
}

fn quoted(line: &str) -> String {
    format!("'{}'", line.replace('\'', r"'\''"))
}
