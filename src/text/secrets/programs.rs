//! Secrets that only the program tells apart: `-p` is a password to `mysql`, a port to `ssh` and
//! nothing of the kind to `mkdir`.

use std::ops::Range;

use super::arguments::{Arguments, gives};
use super::value::{Value, quote_at};

/// How a program takes its secret.
#[derive(Clone, Copy)]
enum Takes {
    /// After one of these flags, attached or as the next word.
    Flag(&'static str),
    /// Attached to this flag, which alone asks for a prompt.
    Attached(&'static str),
    /// After one of these flags, as what follows the mark in `user:password`.
    Pair(&'static str, char),
    /// As the operand with this index, counted after the required words.
    Operand(usize),
    /// From `echo`, a here-string or a here-document.
    Input,
}

use Takes::{Attached, Flag, Input, Operand, Pair};

/// Program names, words that must come first, where the secret is, and an example.
#[rustfmt::skip]
const PROGRAMS: &[(&[&str], &str, Takes, &str)] = &[
    (&["mysql", "mysqldump", "mysqladmin", "mysqlimport", "mysqlcheck", "mysqlsh", "mariadb", "mariadb-dump"], "", Attached("-p"), "mysql -u root -p{} shop"),
    (&["7z", "7za", "7zz", "rar", "unrar"], "", Attached("-p"), "7z x -p{} a.7z"),
    (&["sshpass"], "", Flag("-p"), "sshpass -p {} ssh -p 22 host"),
    (&["mongo", "mongosh", "mongodump", "mongorestore", "mongoexport", "mongoimport", "cqlsh", "cypher-shell"], "", Flag("-p"), "mongosh -u me -p {} db"),
    (&["docker", "podman", "buildah", "nerdctl", "skopeo", "helm", "oras", "crane", "az", "oc", "cf"], "login", Flag("-p"), "docker login -u me -p {} host"),
    (&["twine"], "upload", Flag("-p"), "twine upload -u me -p {} dist/a.whl"),
    (&["useradd", "usermod"], "", Flag("-p"), "useradd -p {} me"),
    (&["redis-cli", "valkey-cli"], "", Flag("-a --pass AUTH auth"), "redis-cli -p 6379 -a {} ping"),
    (&["sqlcmd", "bcp", "zip", "unzip", "mosquitto_pub", "mosquitto_sub", "ipmitool"], "", Flag("-P"), "unzip -P {} a.zip"),
    (&["ldapsearch", "ldapadd", "ldapmodify", "ldapdelete", "ldapwhoami"], "", Flag("-w"), "ldapsearch -D cn=me -w {} uid=x"),
    (&["ssh-keygen"], "", Flag("-N"), "ssh-keygen -N {} -f id"),
    (&["ssh-keygen"], "", Flag("-P"), "ssh-keygen -p -P {} -f id"),
    (&["security"], "add-generic-password", Flag("-w"), "security add-generic-password -a me -w {}"),
    (&["security"], "unlock-keychain", Flag("-p"), "security unlock-keychain -p {} login"),
    (&["openssl"], "enc", Flag("-k -K"), "openssl enc -aes-256-cbc -k {} -in f"),
    (&["openssl"], "", Pair("-pass -passin", ':'), "openssl rsa -passin pass:{} -in f"),
    (&["openssl"], "", Pair("-passout", ':'), "openssl genrsa -passout pass:{} 2048"),
    (&["curl"], "", Pair("-u -U --user --proxy-user", ':'), "curl -s -u me:{} host"),
    (&["curl"], "", Pair("-b --cookie", '='), "curl -b 'sid={}' host"),
    (&["http", "https", "xh"], "", Pair("-a --auth", ':'), "http -a me:{} host"),
    (&["lftp"], "", Pair("-u", ','), "lftp -u me,{} host"),
    (&["smbclient", "rpcclient"], "", Pair("-U --user", '%'), "smbclient -U me%{} //h/s"),
    (&["gh"], "secret set", Flag("-b --body"), "gh secret set NAME --body {}"),
    (&["aws"], "secretsmanager", Flag("--secret-string"), "aws secretsmanager create-secret --name n --secret-string {}"),
    (&["aws"], "put-parameter", Flag("--value"), "aws ssm put-parameter --name n --value {}"),
    (&["az"], "secret set", Flag("--value"), "az keyvault secret set -n n --value {}"),
    (&["kubectl", "oc"], "secret", Pair("--from-literal", '='), "kubectl create secret generic s --from-literal=a={} --from-literal=b={}"),
    (&["vault", "cargo", "wandb"], "login", Operand(0), "cargo login {}"),
    (&["ngrok"], "add-authtoken", Operand(0), "ngrok config add-authtoken {}"),
    (&["mysqladmin"], "password", Operand(0), "mysqladmin password {}"),
    (&["rabbitmqctl"], "add_user", Operand(1), "rabbitmqctl add_user me {}"),
    (&["htpasswd"], "-b", Operand(2), "htpasswd -b file me {}"),
    (&["htpasswd"], "-nb", Operand(1), "htpasswd -nb me {}"),
    (&["--password-stdin", "--with-token", "--token-stdin", "--passphrase-fd"], "", Input, "echo {} | docker login -u me --password-stdin"),
    (&["chpasswd", "cryptsetup", "kinit"], "", Input, "printf '%s\\n' '{}' | sudo chpasswd"),
    (&["passwd"], "--stdin", Input, "passwd --stdin me <<< {}"),
    (&["sudo"], "-S", Input, "echo '{}' | sudo -S make install"),
    (&["gh", "wrangler", "docker", "podman"], "secret", Input, "gh secret set NAME <<'EOF'\n{}\nEOF\nls"),
    (&["gcloud"], "secrets", Input, "echo -n {} | gcloud secrets create n --data-file=-"),
    (&["vercel"], "env add", Input, "echo {} | vercel env add NAME"),
];

/// For each rule, how far it has read, so that none reads any text twice.
pub(super) struct Programs([usize; PROGRAMS.len()]);

impl Default for Programs {
    fn default() -> Self {
        Self([0; PROGRAMS.len()])
    }
}

impl Programs {
    /// If `word` is a program that takes secrets, adds those of its command.
    pub(super) fn find(
        &mut self,
        text: &str,
        word: &Range<usize>,
        secrets: &mut Vec<Range<usize>>,
    ) {
        if text[word.end..].starts_with(['/', '.', ':']) {
            return;
        }
        let name = &text[word.clone()];
        for (&(names, required, takes, _), read) in PROGRAMS.iter().zip(&mut self.0) {
            if word.start < *read || !names.contains(&name) {
                continue;
            }
            let mut arguments = Arguments { text, at: word.end };
            if required
                .split_whitespace()
                .all(|wanted| arguments.any(|argument| gives(&text[argument], wanted)))
            {
                take(takes, word.start, &mut arguments, secrets);
            }
            *read = arguments.at;
        }
    }
}

fn take(takes: Takes, program: usize, arguments: &mut Arguments, secrets: &mut Vec<Range<usize>>) {
    let text = arguments.text;
    match takes {
        Flag(flags) => secrets.extend(
            arguments
                .value_of(flags)
                .and_then(|start| literal(text, start)),
        ),
        Attached(flag) => secrets.extend(attached(flag, arguments)),
        Pair(flags, mark) => {
            while let Some(start) = arguments.value_of(flags) {
                secrets.extend(in_pair(text, start..arguments.at, mark));
            }
        }
        Operand(index) => {
            let operand = arguments
                .filter(|argument| !text[argument.start..].starts_with('-'))
                .nth(index);
            secrets.extend(operand.and_then(|operand| literal(text, operand.start)));
        }
        Input => {
            secrets.extend(echoed(text, program));
            secrets.extend(arguments.redirected_input());
        }
    }
}

/// The value at `start`, unless it is the next flag.
fn literal(text: &str, start: usize) -> Option<Range<usize>> {
    Value::secret(text, start, |value| {
        !value.text.starts_with('-') || value.quote.is_some()
    })
}

fn attached(flag: &str, arguments: &mut Arguments) -> Option<Range<usize>> {
    let text = arguments.text;
    let argument = arguments.find(|argument| text[argument.clone()].starts_with(flag))?;
    let secret = literal(text, argument.start + flag.len())?;
    let value = &text[secret.clone()];
    let is_ports = value.contains(':')
        && value
            .bytes()
            .all(|byte| byte.is_ascii_digit() || byte == b':');
    (!is_ports && !is_find_option(value)).then_some(secret)
}

/// The secrets in an argument such as `user:password`.
fn in_pair(text: &str, argument: Range<usize>, mark: char) -> Vec<Range<usize>> {
    let quote = quote_at(text, argument.start);
    let user = argument.start + quote.map_or(0, str::len);
    let Some(user_length) = text[user..argument.end.max(user)].find(mark) else {
        return Vec::new();
    };
    let user_end = user + user_length;
    let closing_quote = quote.map_or(0, |_| Value::at(text, argument.start).range.end);
    let password =
        literal(text, user_end + 1).map(|found| found.start..found.end.max(closing_quote));
    // Some services take a key in place of the user, with no password.
    let key = Value::secret(&text[..user_end], user, |user| {
        user.text.len() >= 20 && user.is_random()
    });
    password.into_iter().chain(key).collect()
}

/// In `find . -name mysql -print` the program's name is only an operand.
fn is_find_option(after_p: &str) -> bool {
    ["rint", "rint0", "rintf", "rune", "erm", "ath"].contains(&after_p)
}

/// What an `echo` or `printf` pipes into the command that holds `program`.
fn echoed(text: &str, program: usize) -> Option<Range<usize>> {
    let reach = text.ceil_char_boundary(program.saturating_sub(4096));
    let pipe = reach + text[reach..program].rfind(['|', ';', '&'])?;
    let between = text[pipe..program].strip_prefix('|')?.trim_start();
    if between
        .split('\n')
        .rev()
        .skip(1)
        .any(|line| !line.ends_with('\\'))
    {
        return None;
    }
    let source = ["echo ", "printf "]
        .iter()
        .filter_map(|name| Some(reach + text[reach..pipe].rfind(name)? + name.len()))
        .max()?;
    let mut arguments = Arguments {
        text: &text[..=pipe],
        at: source,
    };
    let last = arguments.by_ref().last().filter(|_| arguments.at == pipe)?;
    Value::secret(text, last.start, |_| true)
}

#[cfg(test)]
mod tests {
    #[test]
    fn each_example_is_masked() {
        for (names, _, _, example) in super::PROGRAMS {
            let shown = names
                .iter()
                .find(|name| example.split(' ').any(|word| word == **name))
                .expect(example);
            for name in *names {
                super::super::check_example(&example.replacen(shown, name, 1), "hunter");
            }
        }
    }
}
