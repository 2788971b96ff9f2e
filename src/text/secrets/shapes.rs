//! Secrets that their own shape gives away: prefixed tokens and private keys.

use std::ops::Range;

use super::is_word_byte;
use super::value::{run, within};

/// A prefix, the least length of what follows it, and an example.
#[rustfmt::skip]
const TOKENS: &[(&str, usize, &str)] = &[
    ("ghp_", 20, "echo ghp_{}"),
    ("gho_", 20, "echo gho_{}"),
    ("ghu_", 20, "echo ghu_{}"),
    ("ghs_", 20, "echo ghs_{}"),
    ("ghr_", 20, "echo ghr_{}"),
    ("github_pat_", 20, "gh api -H 'X: github_pat_{}' user"),
    ("glpat-", 16, "glab glpat-{}"),
    ("glrt-", 16, "register glrt-{}"),
    ("gldt-", 16, "deploy gldt-{}"),
    ("glptt-", 16, "trigger glptt-{}"),
    ("glsa_", 20, "grafana glsa_{}"),
    ("glc_", 20, "grafana glc_{}"),
    ("sk-", 20, "try sk-{} instead"),
    ("sk_", 16, "stripe sk_{}"),
    ("rk_", 16, "stripe rk_{}"),
    ("whsec_", 16, "listen whsec_{}"),
    ("xoxb-", 16, "slack xoxb-{}"),
    ("xoxp-", 16, "slack xoxp-{}"),
    ("xoxa-", 16, "slack xoxa-{}"),
    ("xoxr-", 16, "slack xoxr-{}"),
    ("xoxs-", 16, "slack xoxs-{}"),
    ("xoxc-", 16, "slack xoxc-{}"),
    ("xapp-", 16, "slack xapp-{}"),
    ("AKIA", 16, "id AKIA{}"),
    ("ASIA", 16, "id ASIA{}"),
    ("AIza", 30, "maps AIza{}"),
    ("GOCSPX-", 20, "oauth GOCSPX-{}"),
    ("ya29.", 20, "gcloud ya29.{}"),
    ("npm_", 30, "echo npm_{} > t"),
    ("pypi-", 30, "upload pypi-{}"),
    ("rubygems_", 30, "push rubygems_{}"),
    ("dckr_pat_", 20, "hub dckr_pat_{}"),
    ("hf_", 30, "login('hf_{}')"),
    ("gsk_", 30, "groq gsk_{}"),
    ("xai-", 30, "grok xai-{}"),
    ("r8_", 30, "replicate r8_{}"),
    ("pplx-", 30, "ask pplx-{}"),
    ("nvapi-", 30, "nim nvapi-{}"),
    ("dop_v1_", 30, "doctl dop_v1_{}"),
    ("dapi", 32, "databricks dapi{}"),
    ("dp.st.", 30, "doppler dp.st.{}"),
    ("hvs.", 20, "vault hvs.{}"),
    ("SG.", 30, "mail SG.{}"),
    ("shpat_", 30, "shop shpat_{}"),
    ("shpss_", 30, "shop shpss_{}"),
    ("sq0atp-", 20, "square sq0atp-{}"),
    ("sq0csp-", 20, "square sq0csp-{}"),
    ("lin_api_", 30, "linear lin_api_{}"),
    ("ntn_", 30, "notion ntn_{}"),
    ("secret_", 32, "notion secret_{}"),
    ("sbp_", 30, "supabase sbp_{}"),
    ("sb_secret_", 20, "supabase sb_secret_{}"),
    ("nfp_", 30, "netlify nfp_{}"),
    ("pul-", 30, "pulumi pul-{}"),
    ("figd_", 30, "figma figd_{}"),
    ("tskey-", 20, "up tskey-{}"),
    ("sntrys_", 30, "sentry sntrys_{}"),
    ("pscale_", 30, "connect pscale_{}"),
    ("PMAK-", 30, "postman PMAK-{}"),
    ("ATATT", 30, "jira ATATT{}"),
    ("AGE-SECRET-KEY-", 30, "echo AGE-SECRET-KEY-{} | age -d"),
    ("eyJ", 30, "decode eyJ{}"),
];

pub(super) fn find(text: &str, word: &Range<usize>) -> Option<Range<usize>> {
    if text[word.clone()].ends_with("-----BEGIN") {
        private_key(text, word.end)
    } else {
        token(text, word.start)
    }
}

fn token(text: &str, start: usize) -> Option<Range<usize>> {
    const SHORTEST: usize = 19;
    let is_token_byte = |byte| is_word_byte(byte) || byte == b'.';
    let glance = &text[start..run(within(text, start, 64), start, is_token_byte)];
    if glance.len() < SHORTEST {
        return None;
    }
    let (prefix, ..) = TOKENS.iter().find(|(prefix, least, _)| {
        glance
            .strip_prefix(prefix)
            .is_some_and(|body| body.len() >= *least && is_generated(body))
    })?;
    let body = start + prefix.len();
    let end = run(text, body, |byte| is_token_byte(byte) || byte == b'=');
    Some(body..body + text[body..end].trim_end_matches('.').len())
}

/// Tells a token from a name such as `npm_config_update_notifier_interval`.
fn is_generated(body: &str) -> bool {
    body.split(['_', '-', '.']).any(|part| {
        part.len() >= 16 || (part.len() >= 8 && !part.bytes().all(|byte| byte.is_ascii_lowercase()))
    })
}

/// The body of a PEM or PGP private key, with real or escaped line ends.
fn private_key(text: &str, after_begin: usize) -> Option<Range<usize>> {
    let (label, _) = within(text, after_begin, 64)[after_begin..].split_once("-----")?;
    if !label.contains("PRIVATE KEY") {
        return None;
    }
    let start = after_begin + label.len() + "-----".len();
    let length = text[start..].char_indices().find_map(|(at, letter)| {
        let in_body = letter.is_ascii_alphanumeric()
            || letter.is_ascii_whitespace()
            || "+/=\\:,.-()".contains(letter);
        (!in_body || text[start + at..].starts_with("-----")).then_some(at)
    });
    let body = &text[start..length.map_or(text.len(), |length| start + length)];
    let lead = body.len() - body.trim_start().len();
    (body.trim().len() >= 16).then(|| start + lead..start + body.trim_end().len())
}

#[cfg(test)]
mod tests {
    #[test]
    fn each_example_is_masked() {
        for (prefix, _, example) in super::TOKENS {
            assert!(example.contains(prefix), "{example}");
            super::super::check_example(example, &"x9Kd2Lm4".repeat(5));
        }
    }
}
