//! A mock of the two calls of the Forem API that the DEV.to example makes, on loopback, with one article.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use super::{Sandbox, has_program};

const KEY: &str = "test-key";

#[derive(Default)]
struct Site {
    article: Value,
    requests: usize,
    is_down: bool,
    /// An edit that lands once this many requests have been answered.
    waiting_edit: Option<(usize, &'static str, &'static str)>,
}

pub struct Forem(Arc<Mutex<Site>>);

impl Forem {
    /// Installs the example in the sandbox and points it at the mock. `None` without Python.
    pub fn start(sandbox: &mut Sandbox) -> Option<Self> {
        let listener = TcpListener::bind("127.0.0.1:0")
            .ok()
            .filter(|_| has_program("python3"))?;
        sandbox.install_example(&["devto.yaml", "devto.py"]);
        sandbox.set(
            "DEVTO_API_URL",
            &format!("http://{}/api", listener.local_addr().unwrap()),
        );
        sandbox.set("DEVTO_API_KEY", KEY);
        let article = json!({ "id": 7, "title": "On rivers", "body_markdown": "They flow.", "page_views_count": 0 });
        let site = Arc::new(Mutex::new(Site {
            article,
            ..Site::default()
        }));
        let served = Arc::clone(&site);
        std::thread::spawn(move || {
            listener
                .incoming()
                .flatten()
                .for_each(|stream| served.lock().unwrap().answer(&stream))
        });
        Some(Self(site))
    }

    pub fn get(&self, field: &str) -> String {
        self.0.lock().unwrap().article[field]
            .as_str()
            .unwrap()
            .to_owned()
    }

    pub fn set(&self, field: &str, value: &str) {
        self.0.lock().unwrap().article[field] = value.into();
    }

    pub fn set_after_requests(&self, more: usize, field: &'static str, value: &'static str) {
        let mut site = self.0.lock().unwrap();
        site.waiting_edit = Some((site.requests + more, field, value));
    }

    pub fn set_down(&self, is_down: bool) {
        self.0.lock().unwrap().is_down = is_down;
    }

    pub fn requests(&self) -> usize {
        self.0.lock().unwrap().requests
    }

    /// The agent's MCP tool edits the article, between the real hooks.
    pub fn agent_sets(&self, sandbox: &Sandbox, field: &str, value: &str) {
        let call = sandbox.call(
            "mcp__devto__update_article",
            json!({ "id": 7, field: value }),
        );
        sandbox.before(&call);
        self.set(field, value);
        sandbox.after(&call, (0, 1));
    }
}

impl Site {
    fn answer(&mut self, mut stream: &TcpStream) {
        let mut reader = BufReader::new(stream);
        let head: Vec<String> = reader
            .by_ref()
            .lines()
            .map_while(Result::ok)
            .take_while(|line| !line.is_empty())
            .collect();
        let header = |name: &str| {
            head.iter()
                .find_map(|line| Some(line.to_lowercase().strip_prefix(name)?.to_owned()))
        };
        let mut body =
            vec![0; header("content-length: ").map_or(0, |length| length.parse().unwrap())];
        reader.read_exact(&mut body).unwrap();
        let (status, reply) = match &head[0] {
            _ if self.is_down => (503, json!({})),
            _ if header("api-key: ").as_deref() != Some(KEY) => (401, json!({})),
            line if line.starts_with("GET /api/articles/me/all?") => (
                200,
                if line.contains("&page=1 ") {
                    json!([self.article])
                } else {
                    json!([])
                },
            ),
            line if line.starts_with("PUT /api/articles/7 ") => {
                let fields = serde_json::from_slice::<Value>(&body).unwrap()["article"]
                    .as_object()
                    .unwrap()
                    .clone();
                self.article.as_object_mut().unwrap().extend(fields);
                (200, self.article.clone())
            }
            _ => (404, json!({})),
        };
        self.requests += 1;
        self.article["page_views_count"] = self.requests.into();
        if let Some((_, field, value)) =
            self.waiting_edit.take_if(|(due, ..)| *due == self.requests)
        {
            self.article[field] = value.into();
        }
        write!(
            stream,
            "HTTP/1.0 {status} Mock\r\nContent-Type: application/json\r\n\r\n{reply}"
        )
        .unwrap();
    }
}
