use std::io::{self, Read};

use doover::clients::{Agent, Env, Event, Happening, Phase, Work, read_event};
use serde_json::{Value, json};

use crate::reading_events::{call, files, shell};

fn read(input: impl Read) -> Event {
    read_event(input, Phase::Pre, Agent::default(), &Env::new()).unwrap()
}

fn bash(command: &[u8]) -> Vec<u8> {
    [
        br#"{"cwd":"/p","tool_name":"Bash","tool_input":{"command":""#,
        command,
        br#""}}"#,
    ]
    .concat()
}

/// Hands over a few bytes at a time, as a socket may.
struct Trickle<'a>(&'a [u8], fastrand::Rng);

impl Read for Trickle<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(&mut buffer[..self.1.usize(1..5)])
    }
}

#[test]
fn a_huge_write_still_names_its_file() {
    let input = (&br#"{"tool_input":{"content":""#[..])
        .chain(io::repeat(b'x').take(50 << 20))
        .chain(&br#"","file_path":"a"},"tool_name":"Write","cwd":"/p"}"#[..]);
    assert_eq!(call(read(input)).work, files(&["/p/a"]));
}

#[test]
fn many_values_or_deep_ones_do_not_crowd_out_the_command() {
    let (deep, many) = (
        "[".repeat(200_000) + &"]".repeat(200_000),
        "0,".repeat(200_000),
    );
    for field in ["command", "cmd"] {
        let input = format!(
            r#"{{"x":{deep},"tool_input":{{"y":{deep},"z":[{many}NaN],"{field}":"rm a"}},"tool_name":"Bash","cwd":"/p"}}"#
        );
        assert_eq!(call(read(input.as_bytes())).work, shell("rm a"));
    }
}

#[test]
fn broken_text_is_replaced_as_the_client_would() {
    for (raw, expected) in [
        (&br"rm \ud800.txt"[..], "rm \u{fffd}.txt"),
        (b"rm \xff\\n", "rm \u{fffd}\n"),
        (br"\ud83d\ude00 \udc00", "😀 \u{fffd}"),
        (b"a\tb", "a\tb"),
    ] {
        let input = [b"\xef\xbb\xbf\r\n", &bash(raw)[..]].concat();
        assert_eq!(call(read(&input[..])).work, shell(expected));
    }
}

#[test]
fn a_command_over_the_limit_shows_that_it_was_cut() {
    for padding in 0..9 {
        let raw = "x".repeat((4 << 20) - padding) + r"\\\u00e9\\\\ tail";
        let Work::Shell { command } = call(read(&bash(raw.as_bytes())[..])).work else {
            panic!()
        };
        assert!(command.ends_with("\n…") && command.len() < (4 << 20) + 8);
    }
}

#[test]
fn arguments_read_the_same_however_the_stream_is_split() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..500 {
        let mut text = || -> String {
            (0..random.usize(..12))
                .map(|_| {
                    random
                        .choice(['\\', '\\', '"', '}', '[', 'é', '\n', '\u{1}', 'a'])
                        .unwrap()
                })
                .collect()
        };
        let arguments = json!({text(): [text(), {text(): text()}, -1.5e3, true]});
        let input = json!({"skipped": [text(), {text(): text()}], "tool_input": arguments, "tool_name": "mcp__a__b", "cwd": "/p"}).to_string();
        assert_eq!(
            call(read(Trickle(input.as_bytes(), random.fork()))).work,
            Work::Tool { arguments }
        );
    }
}

#[test]
fn fields_of_the_wrong_type_and_unknown_events_are_tolerated() {
    for odd in [
        json!(null),
        json!(-1e300),
        json!([[]]),
        json!({"a": {}}),
        json!(""),
    ] {
        let mut payload = json!({"cwd": "/p", "hook_event_name": "PostToolUse", "tool_name": "Bash", "tool_input": {"command": "ls"}});
        for key in [
            "session_id",
            "duration_ms",
            "tool_response",
            "tool_calls",
            "workspace_roots",
            "mcp_context",
            "tool_use_id",
        ] {
            payload[key] = odd.clone();
        }
        assert_eq!(call(read(payload.to_string().as_bytes())).work, shell("ls"));
        payload["hook_event_name"] = Value::from("Novel");
        assert_eq!(
            read(payload.to_string().as_bytes()).happening,
            Happening::Other
        );
    }
}

#[test]
fn bad_input_gets_a_reason_that_quotes_none_of_it() {
    for (input, reason) in [
        (" \n", "is empty"),
        ("[\"hunter\"]", "not a JSON object"),
        ("{\"a\":\"hunter", "stops in the middle"),
        ("{\"a\" hunter}", "not valid JSON at byte 6"),
        ("{\"a\":\"hunter\"}", "no text in `tool_name`"),
        (
            "{\"tool_name\":\"Bash\",\"tool_input\":{\"x\":\"hunter\"}}",
            "no text in `tool_input.command`",
        ),
    ] {
        let message = read_event(input.as_bytes(), Phase::Pre, Agent::default(), &Env::new())
            .unwrap_err()
            .to_string();
        assert!(
            message.contains(reason) && !message.contains("hunter"),
            "{message}"
        );
    }
}
