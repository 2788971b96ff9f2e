//! The programs that take a secret in a way of their own, and where each takes it.

/// How a program takes its secret.
#[derive(Clone, Copy)]
pub(super) enum Takes {
    /// After one of these flags, attached or as the next word.
    Flag(&'static str),
    /// As the word after one of these.
    Word(&'static str),
    /// Attached to this flag, which alone asks for a prompt.
    Attached(&'static str),
    /// After one of these flags, as what follows the mark in `user:password`.
    Pair(&'static str, char),
    /// As the operand with this index, counted after the required words.
    Operand(usize),
    /// As the second operand after a key that starts so, the first being the user.
    Login(&'static str),
    /// From `echo`, a here-string or a here-document.
    Input,
    /// In any operand, as what follows the mark in `NAME=secret` or `user/password`.
    Pairs(char),
    /// From `echo`, as what follows the colon in `user:password`.
    InputPair,
    /// As the text that it writes to a file which is named for a secret.
    IntoFile,
}

use Takes::{Attached, Flag, Input, InputPair, IntoFile, Login, Operand, Pair, Pairs, Word};

/// Program names, words that must come first, where the secret is, and an example.
#[rustfmt::skip]
pub(super) const PROGRAMS: &[(&[&str], &str, Takes, &str)] = &[
    (&["mysql", "mysqldump", "mysqladmin", "mysqlimport", "mysqlcheck", "mysqlsh", "mysqlshow", "mysqlpump", "mysqlbinlog", "mariadb", "mariadb-dump", "mariadb-admin", "mariabackup"], "", Attached("-p"), "mysql -u root -p{} shop"),
    (&["7z", "7za", "7zz", "rar", "unrar"], "", Attached("-p"), "7z x -p{} a.7z"),
    (&["sshpass"], "", Flag("-p"), "sshpass -p {} ssh -p 22 host"),
    (&["mongo", "mongosh", "mongodump", "mongorestore", "mongoexport", "mongoimport", "cqlsh", "cypher-shell", "rabbitmqadmin", "beeline", "rdesktop", "altool"], "", Flag("-p"), "mongosh -u me -p {} db"),
    (&["docker", "podman", "buildah", "nerdctl", "skopeo", "helm", "oras", "crane", "az", "oc", "cf"], "login", Flag("-p"), "docker login -u me -p {} host"),
    (&["twine"], "upload", Flag("-p"), "twine upload -u me -p {} dist/a.whl"),
    (&["useradd", "usermod"], "", Flag("-p"), "useradd -p {} me"),
    (&["redis-cli", "valkey-cli"], "", Flag("-a --pass AUTH auth requirepass masterauth"), "redis-cli -p 6379 -a {} ping"),
    (&["sqlcmd", "bcp", "zip", "unzip", "mosquitto_pub", "mosquitto_sub", "ipmitool"], "", Flag("-P"), "unzip -P {} a.zip"),
    (&["ldapsearch", "ldapadd", "ldapmodify", "ldapdelete", "ldapwhoami", "ldappasswd"], "", Flag("-w"), "ldapsearch -D cn=me -w {} uid=x"),
    (&["ssh-keygen"], "", Flag("-N"), "ssh-keygen -N {} -f id"),
    (&["ssh-keygen"], "", Flag("-P"), "ssh-keygen -p -P {} -f id"),
    (&["security"], "add-generic-password", Flag("-w"), "security add-generic-password -a me -w {}"),
    (&["security"], "unlock-keychain", Flag("-p"), "security unlock-keychain -p {} login"),
    (&["security"], "add-internet-password", Flag("-w"), "security add-internet-password -a me -w {}"),
    (&["security"], "create-keychain", Flag("-p"), "security create-keychain -p {} build"),
    (&["security"], "import", Flag("-P"), "security import a.p12 -P {}"),
    (&["security"], "set-key-partition-list", Flag("-k"), "security set-key-partition-list -s -k {} build"),
    (&["openssl"], "", Word("-k -K -hmac"), "openssl aes-256-cbc -k {} -in f"),
    (&["openssl"], "passwd", Operand(0), "openssl passwd -6 {}"),
    (&["openssl"], "", Pair("-pass -passin", ':'), "openssl rsa -passin pass:{} -in f"),
    (&["openssl"], "", Pair("-passout", ':'), "openssl genrsa -passout pass:{} 2048"),
    (&["curl"], "", Pair("-u -U -E --user --proxy-user --cert", ':'), "curl -s -u me:{} host"),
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
    (&["rabbitmqctl"], "change_password", Operand(1), "rabbitmqctl change_password me {}"),
    (&["mosquitto_passwd"], "-b", Operand(2), "mosquitto_passwd -b file me {}"),
    (&["ldappasswd"], "", Flag("-s"), "ldappasswd -s {} uid=x"),
    (&["plink", "pscp", "putty"], "", Word("-pw"), "plink -pw {} host"),
    (&["xfreerdp", "wlfreerdp"], "", Attached("/p:"), "xfreerdp /u:me /p:{} /v:host"),
    (&["snmpwalk", "snmpget", "snmpset"], "", Flag("-c -A"), "snmpwalk -v2c -c {} host"),
    (&["sqlplus", "expdp", "impdp", "sqlldr", "rman"], "", Pairs('/'), "expdp system/{} full=y"),
    (&["net"], "user", Operand(1), "net user me {} /add"),
    (&["qpdf"], "--encrypt", Operand(0), "qpdf --encrypt {} '' 256"),
    (&["qpdf"], "--encrypt", Operand(1), "qpdf --encrypt '' {} 256"),
    (&["sonar-scanner", "mvn"], "", Attached("-Dsonar.login="), "sonar-scanner -Dsonar.login={}"),
    (&["ConvertTo-SecureString"], "", Operand(0), "ConvertTo-SecureString '{}' -AsPlainText"),
    (&["nmcli"], "", Word("password wifi-sec.psk"), "nmcli dev wifi connect Home password {}"),
    (&["wpa_passphrase"], "", Operand(1), "wpa_passphrase Home {}"),
    (&["networksetup"], "-setairportnetwork", Operand(2), "networksetup -setairportnetwork en0 Home {}"),
    (&["pdftk"], "", Word("input_pw user_pw owner_pw"), "pdftk a.pdf input_pw {} output b.pdf"),
    (&["set-initial-password", "reset-admin-password", "encrypt_string"], "", Operand(0), "admin set-initial-password {}"),
    (&["machine"], "login", Word("password"), "machine host login me password {}"),
    (&["secrets", "secret"], "set", Pairs('='), "fly secrets set A={} B={}"),
    (&["doppler"], "secrets set", Operand(1), "doppler secrets set NAME {}"),
    (&["user-secrets"], "set", Operand(1), "dotnet user-secrets set Name {}"),
    (&["pulumi"], "config set", Operand(1), "pulumi config set name {} --secret"),
    (&["vault", "bao"], "kv put", Pairs('='), "vault kv put secret/db a={}"),
    (&["vault", "bao"], "unseal", Operand(0), "vault operator unseal {}"),
    (&["mc"], "alias set", Operand(3), "mc alias set store http://host me {}"),
    (&["poetry", "composer"], "config", Login("http-basic."), "poetry config http-basic.pypi me {}"),
    (&["poetry"], "publish", Flag("-p"), "poetry publish -u me -p {}"),
    (&["supabase"], "link", Flag("-p"), "supabase link -p {}"),
    (&["az"], "server create", Flag("-p"), "az sql server create -u me -p {}"),
    (&["nuget"], "source", Flag("-p"), "dotnet nuget add source x -u me -p {}"),
    (&["nuget"], "push", Flag("-k"), "dotnet nuget push a.nupkg -k {}"),
    (&["doctl", "codecov"], "", Word("-t"), "doctl auth init -t {}"),
    (&["echo", "printf"], "", IntoFile, "echo {} > config/master.key"),
    (&["base64"], "", InputPair, "echo -n 'me:{}' | base64"),
    (&["--password-stdin", "--with-token", "--token-stdin", "--passphrase-fd"], "", Input, "echo {} | docker login -u me --password-stdin"),
    (&["chpasswd", "smbpasswd", "su", "cryptsetup", "kinit"], "", Input, "printf '%s\\n' '{}' | sudo chpasswd"),
    (&["passwd"], "", Input, "passwd --stdin me <<< {}"),
    (&["sudo"], "-S", Input, "echo '{}' | sudo -S make install"),
    (&["gh", "wrangler", "docker", "podman"], "secret", Input, "gh secret set NAME <<'EOF'\n{}\nEOF\nls"),
    (&["gcloud"], "secrets", Input, "echo -n {} | gcloud secrets create n --data-file=-"),
    (&["vercel"], "env add", Input, "echo {} | vercel env add NAME"),
];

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
