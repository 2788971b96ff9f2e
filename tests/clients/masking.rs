//! The tables in `src/text/secrets` carry an example for each row. These are the forms around them.

use doover::text::secrets::mask;

/// `§` stands for the secret.
const WITH_ANY_SECRET: &[&str] = &[
    "mysql -p§",
    "curl -sSLu me:§ h",
    "htpasswd -Bbn me §",
    "ssh db \"mysql -u root -p§ shop\" && ls",
    "mysql -e 'a; b' \\\n  -p'§' shop",
    "docker exec db /usr/bin/mysql --password=§ -e x",
    "docker login -p §; docker run -p 80:80 x",
    "psql postgres://u:§@db/x -c 'select 1'",
    "REDIS=redis://:§@cache:6379 run",
    "git clone https://me:§@host/a@b.git",
    "curl -H 'Authorization: Bearer §' x",
    "curl -H \"authorization: token §\" -H 'X-Api-Key: §' x",
    "curl -d '{\"password\": \"§\", \"user\": \"me\"}' x",
    "curl -d \"{\\\"password\\\":\\\"§\\\"}\" x",
    "curl -d 'user=me&password=§&next=1' x",
    "curl --user 'me:§' x",
    "aws configure set aws_secret_access_key § --profile p",
    "export DB_PASSWORD='§' MODE=dev; rm -rf x",
    "API_TOKEN=§;rm -rf x",
    "docker run -e \"DB_PASS=§\" x",
    "java -Dspring.datasource.password=§ -jar a.jar",
    "npm config set //host/:_authToken=§",
    "deploy --api-key § --prod",
    "cat > .env <<EOF\nMODE=dev\nJWT_SECRET=§\nPORT=1\nEOF",
    "cat > a.yml <<'EOF'\ndb:\n  password: §\n  port: 1\nEOF",
    "- name: DB_PASSWORD\n  value: §\n- name: A",
    "{\"command\":\"cd x\\nTOKEN=§\\nls\"}",
    "os.environ['API_KEY'] = '§'",
    "run(['tool', '--password', '§'])",
    "<password>§</password>",
    "psql -c \"ALTER USER me WITH PASSWORD '§'\"",
    "mysql -e \"CREATE USER me IDENTIFIED BY '§';\"",
    "echo \"§\" | \\\n  helm registry login h --password-stdin",
    "my password is §. Log in with it.",
    "PASS=§ pw=§ DBPASS=§ ROOTPW='§' DB_PASSWORD_PROD=§ REDISCLI_AUTH=§ run",
    "curl -d 'user=me&pass=§' -d '{\"pwd\":\"§\"}' --pass § h",
    "wp config create --dbpass=§",
    "set -gx DB_PASSWORD §; setx API_TOKEN §",
    "git config --global github.token §",
    "dotnet user-secrets set \"Db:Password\" \"§\"",
    "redis-cli config set requirepass §",
    "run ${DB_PASSWORD:-§} ${TOKEN:=§}",
    "mysql -e \"ALTER USER me IDENTIFIED WITH caching_sha2_password BY '§'\"",
    "mysql -e \"SET PASSWORD FOR 'me'@'%' = '§'; SET PASSWORD = PASSWORD('§')\"",
    "create user me identified by §;",
    "define('DB_PASSWORD', '§'); page.fill(\"#password\", \"§\")",
    "get(url, auth=('me', '§')); bcrypt.hash('§', 10)",
    "curl -H \"Authorization: Basic $(echo -n me:§ | base64)\" h",
    "echo '§' >~/.vault-token; printf '%s' § >> \"$D/db_password.txt\"",
    "echo § | passwd me",
];

const WITH_A_GENERATED_SECRET: &[&str] = &[
    "STRIPE_KEY=§ true",
    "./check.sh § --verbose",
    "./check.sh acme_live_§",
    "echo '17|§' > f",
    "bot 123456:§",
    "curl -d x https://hooks.example.com/triggers/T1/22/§",
    "curl https://rpc.example.com:8545/v2/§?id=1",
    "connect(\"§\").",
    "curl -u §: h",
    "const apiKey: string = \"§\";",
    "**Password:** `§`",
    "SECRET_KEY_BASE=§ rails s",
    "git push https://§@host/a.git",
    "curl 'https://h/v1?key=§&q=1'",
    "machine h login me password §",
    "use the token § for this",
    "the API key for staging is §, thanks",
    "change the password to §",
    "token = §  # ours",
    "cat > k <<E\n-----BEGIN RSA PRIVATE KEY-----\n§\n-----END RSA PRIVATE KEY-----\nE\nls",
    "{\"k\":\"-----BEGIN PRIVATE KEY-----§-----END PRIVATE KEY-----\"}",
];

const ORDINARY: &[&str] = &[
    "PASS=0 FAIL=0; PASS=$((PASS + 1)); BYPASS=cache OLDPWD=x SSH_ASKPASS=ask GPIO_PIN=17 run",
    "echo 'first pass: done'; echo '--- PASS: TestLogin'; ffmpeg -pass 1 x",
    "set password rules first; git config --get user.password; PASSWORD_ENCODER=bcrypt run",
    "fields = ['password', 'email']; login(user, password); auth(); hash('abc')",
    "alias pwd='pwd -P'",
    "the cause was identified by tests, and sorted by 'name'",
    "docker pull app:v1@sha256:12ab; npm i a@npm:b@1.0; tool --member user:me@example.com",
    "docker run -u 1000 -p 8080:80 x; journalctl -u web -p warning; diff -u a -p b",
    "echo 'x = 1' > token.py; echo hello > notes.txt; echo '{\"a\":1}' | base64; cat f | base64",
    "openssl req -new -key a.key -keyout b.key; sqlplus / as sysdba @db/init.sql; getent passwd me",
    "mkdir -p x && ssh -p 22 host && cp -p a b",
    "docker run --name mysql -p3306:3306 -u 1000:1000 mysql",
    "mysql -u root -p shop",
    "find . -name mysql -print",
    "git show 3f786850e387550fdab836ed7e6dc881de23001b:src/token.rs",
    "git checkout -b sk-fix-the-long-standing-bug",
    "git commit -m 'auth: check that the password is not empty'",
    "grep -rn \"password=\" src | grep 'token:' | wc -l",
    "TOKEN=$(cat t) PASSWORD=\"$P\" API_KEY=${K:-} TOKEN= run",
    "curl -H \"Authorization: Bearer $TOKEN\" http://localhost:80/a@b",
    "psql postgres://me:$PASS@db/x; git clone ssh://git@host:22/a",
    "cat token.txt | docker login --password-stdin -u me",
    "sort --key=2 --max-tokens 4096 --token-file ./t --password-file=/run/p",
    "docker run -v /etc/passwd:/etc/passwd:ro x",
    "let token = next_token(); fn f(password: &str, secret: String) {}",
    "login(password=password, token=self.token)",
    "echo 'PASS: count=0 as expected'",
    "rm -rf secrets/ token password.txt",
    "npm_config_update_notifier_interval_in_days=1 npm ci",
    "git cherry-pick 3f786850e387550fdab836ed7e6dc881de23001b 3F786850E387550FDAB8 v1.2-14-g3f786850e387550f",
    "echo 'e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855  a' | sha256sum -c",
    "grep d41d8cd98f00b204e9800998ecf8427e sums; grep commit_3f786850e387550fdab836ed7e6dc881de23001b log",
    "grep 'sha512-z4PhNX7vuL3xVChQ1m2AB9Yg5AULVxXcg/SpIdNs6c5H0NE8XYXysP+DGNKHfuwvY7kxvUdBeoGlODJ6+SfaPg==' lock",
    "grep 'h1:Zq7x9Kd2Lm4vB8nT3cW6yH1pR5sJ0gF2aE9uXoQiNkM=' go.sum",
    "tool show 123e4567-e89b-12d3-a456-426614174000 01ARZ3NDEKTSV4RRFFQ69G5FAV 507f1f77bcf86cd799439011",
    "tool resume agent-a1b2c3d4-e89b-12d3-a456-426614174000 2026-01-05T10-20-30Z 20260105T102030Z",
    "aws ec2 stop-instances --instance-ids i-0a1b2c3d4e5f67890; kubectl logs web-7d9f8b6c5d-x2k4q",
    "ls /tmp/Zq7x9Kd2Lm4vB8nT3cW6yH1p ./Zq7x9Kd2Lm4vB8nT3cW6yH1p $D/Zq7x9Kd2Lm4vB8nT3cW6yH1p",
    "ls out/Zq7x9Kd2Lm4vB8nT3cW6yH1p Zq7x9Kd2Lm4vB8nT3cW6yH1p.json /nix/store/b6gvzjyb2pg0kjfwrjmg1vfhh54ad73z-zsh",
    "grep getElementsByTagNameNS XMLHttpRequestUpload TestHTTP2ServerPushV3 _mm256_cmpeq_epi8 x86_64-unknown-linux-gnu",
    "curl https://github.com/o/react-hooks/commit/3f786850e387550fdab836ed7e6dc881de23001b",
    "curl -d x http://localhost:3000/webhooks/stripe https://api.example.com/repos/o/r/hooks/12/tests",
    "curl https://example.com/items/123e4567-e89b-12d3-a456-426614174000 https://hooks.example.com/$HOOK",
];

fn check(examples: &[&str], secret: &str) {
    let outcomes = examples.iter().map(|example| {
        (
            mask(&example.replace('§', secret)).into_owned(),
            example.replace('§', "***"),
        )
    });
    let wrong: Vec<_> = outcomes
        .filter(|(masked, expected)| masked != expected)
        .collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn the_secret_is_masked_and_the_rest_is_kept() {
    for secret in ["hunter", "S3cr!t-é", "Zq7x9Kd2Lm4x9Kd2/m4x9Kd2+m4"] {
        check(WITH_ANY_SECRET, secret);
    }
    check(WITH_A_GENERATED_SECRET, "Zq7x9Kd2Lm4x9Kd2Lm4x9Kd2");
    check(
        &[
            "PASSWORD='§' run",
            "sshpass -p \"§\" ssh h",
            "curl -u 'me:§' h",
        ],
        "two words; $x",
    );
    check(&["curl -H 'Cookie: §' h"], "a=1; b=2");
    check(
        &[
            "TOKEN='§' run",
            "TOKEN=§ run",
            "curl -H 'Authorization: Bearer §' h",
        ],
        &"x9K".repeat(2000),
    );
}

#[test]
fn a_password_is_known_by_what_stands_around_it() {
    check(
        &[
            "DSN='me:§@tcp(db:3306)/shop' run",
            "curl -x me:§@proxy:8080 h",
            "run --url jdbc:oracle:thin:scott/§@db:1521:x",
            "any-client -u me -p § list",
        ],
        "Tr0ub4dor!",
    );
    check(&["ADMIN_PIN=§ run", "{\"pin\": \"§\"}"], "4821");
}

#[test]
fn ordinary_commands_are_left_alone() {
    check(ORDINARY, "");
}

#[test]
fn any_mixture_of_fragments_is_masked_without_a_panic() {
    let all = [WITH_ANY_SECRET, WITH_A_GENERATED_SECRET, ORDINARY]
        .concat()
        .join("\n");
    let letters: Vec<char> = all.chars().collect();
    let mut random = fastrand::Rng::with_seed(3);
    for _ in 0..20_000 {
        let mut text = String::from("TOKEN=hunter ");
        for _ in 0..random.usize(1..6) {
            text.extend(
                letters[random.usize(..letters.len())..]
                    .iter()
                    .take(random.usize(1..40)),
            );
            text.push_str(
                random
                    .choice(["", "", "é", "\\", "\\é", "'", "\"", &"é".repeat(99)])
                    .unwrap(),
            );
        }
        assert!(mask(&text).starts_with("TOKEN=*** "), "{text}");
    }
}

#[test]
fn a_bar_in_a_token_is_part_of_it_and_a_pipe_is_not() {
    for secret in ["17|hunter", "ab|Zq7x9Kd2", "4|Zq7x9Kd2Lm4x9Kd2Lm4x9Kd2"] {
        check(
            &[
                "curl -H 'Authorization: Bearer §' h",
                "curl -H 'X-Api-Key: §' h",
                "TOKEN=§ run",
                "run --token §",
            ],
            secret,
        );
    }
    check(
        &["echo TOKEN=§|base64 -w0", "run --token §|grep x"],
        "hunter",
    );
}

#[test]
fn any_id_in_the_path_of_a_webhook_is_masked() {
    let addresses = [
        "curl https://hooks.example.com/hooks/catch/123/§/",
        "curl https://example.com/api/webhook/§?wait=1",
        "curl https://shop.webhook.example.com/v2/IncomingWebhook/§",
        "curl https://hc-ping.com/§",
    ];
    for secret in [
        "b3x9kd2",
        "d41d8cd98f00b204e9800998ecf8427e",
        "123e4567-e89b-12d3-a456-426614174000",
    ] {
        check(&addresses, secret);
    }
}

#[test]
fn nearly_every_random_word_is_masked_and_no_hash_is() {
    const DIGITS: &str = "0123456789";
    let small: String = ('a'..='z').collect();
    let letters = small.clone() + &small.to_uppercase();
    let mut random = fastrand::Rng::with_seed(5);
    let mut masked_of_1000 = |prefix: &str, alphabet: &str, length: usize| {
        let is_masked = |_: &usize| {
            let pick = |_| char::from(alphabet.as_bytes()[random.usize(..alphabet.len())]);
            let word: String = (0..length).map(pick).collect();
            !mask(&format!("./run {prefix}{word} x")).contains(&word[length / 2 - 4..][..12])
        };
        (0..1000).filter(is_masked).count()
    };
    for (prefix, alphabet, length, at_least) in [
        ("", format!("{letters}{DIGITS}"), 16, 900),
        ("", format!("{letters}{DIGITS}"), 24, 990),
        ("", format!("{letters}{DIGITS}"), 40, 998),
        ("", format!("{letters}{DIGITS}-_"), 43, 990),
        ("", format!("{letters}{DIGITS}+/"), 40, 950),
        ("", letters.clone(), 32, 980),
        ("", format!("{small}{DIGITS}"), 32, 990),
        ("", small.to_uppercase() + "234567", 32, 980),
        ("acme_", format!("{DIGITS}abcdef"), 32, 1000),
        ("", format!("{DIGITS}abcdef"), 48, 1000),
    ] {
        let masked = masked_of_1000(prefix, &alphabet, length);
        println!("{masked} of 1000: {prefix}{length} of {alphabet}");
        assert!(masked >= at_least, "{masked} of {length} from {alphabet}");
    }
    for length in [16, 24, 32, 40, 64, 128] {
        assert_eq!(masked_of_1000("", "0123456789abcdef", length), 0);
    }
}
