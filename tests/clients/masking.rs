//! The tables in `src/secrets` carry an example for each row. These are the forms around them.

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
];

const WITH_A_GENERATED_SECRET: &[&str] = &[
    "STRIPE_KEY=§ true",
    "curl -u §: h",
    "const apiKey: string = \"§\";",
    "get(url, auth=('me', '§'))",
    "run ${TOKEN:-§} x",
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
