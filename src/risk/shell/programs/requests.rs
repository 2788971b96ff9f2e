//! Requests to a server on this machine. It is most likely the project's own, and writes its files.

use std::net::{IpAddr, UdpSocket};

use super::Call;
use crate::risk::shell::Analysis;
use crate::risk::{marked, on_disk};

const LOCAL_SERVER: &str =
    "It sends a request to a server on this machine, which may change the project's files.";
/// Names that lead back to this machine, or that are kept for it.
const LOCAL_DOMAINS: [&str; 9] = [
    "localhost",
    "localdomain",
    "local",
    "test",
    "docker.internal",
    "lvh.me",
    "localtest.me",
    "127.0.0.1.nip.io",
    "ddev.site",
];

fn host_of(address: &str) -> &str {
    let rest = address.split_once("://").map_or(address, |(_, rest)| rest);
    let authority = rest.split(['/', '?', '#']).next().unwrap_or(rest);
    let host_and_port = authority.rsplit('@').next().unwrap_or(authority);
    match host_and_port.strip_prefix('[') {
        Some(bracketed) => bracketed.split(']').next().unwrap_or(bracketed),
        None => host_and_port.split(':').next().unwrap_or(host_and_port),
    }
}

fn is_own_address(address: IpAddr) -> bool {
    // Only an address of this machine can be bound. Nothing is sent.
    address.is_loopback() || address.is_unspecified() || UdpSocket::bind((address, 0)).is_ok()
}

fn is_in_hosts_file(host: &str) -> bool {
    let lists_it = |line: &str| {
        let mut words = line.split_whitespace();
        let address = words.next().and_then(|address| address.parse().ok());
        words.any(|name| name.eq_ignore_ascii_case(host)) && address.is_some_and(is_own_address)
    };
    on_disk::read("/etc/hosts").is_some_and(|hosts| hosts.lines().any(lists_it))
}

fn may_be_this_machine(address: &str) -> bool {
    let host = host_of(address).trim_end_matches('.').to_lowercase();
    let is_within = |domain: &&str| {
        host.strip_suffix(domain)
            .is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
    };
    match host.parse() {
        Ok(address) => is_own_address(address),
        // HTTPie's `:3000/items`
        _ if host.is_empty() => address.starts_with(':'),
        // `127.1`, `0`, and a host whose end is not known
        _ if host.starts_with("127.") || host == "0" || host.ends_with(marked::is_unknown) => true,
        _ => LOCAL_DOMAINS.iter().any(is_within) || is_in_hosts_file(&host),
    }
}

impl Analysis<'_> {
    pub(super) fn cover_local_server(&mut self, call: &Call) {
        let options = &call.options;
        let given = [options.operands.clone(), options.values("--url")].concat();
        let addresses: Vec<String> = given
            .iter()
            .flat_map(|address| self.resolve(address))
            .collect();
        let is_rerouted =
            options.has("--unix-socket --abstract-unix-socket --resolve --connect-to");
        if is_rerouted || addresses.iter().any(|address| may_be_this_machine(address)) {
            self.opaque(&call.world, LOCAL_SERVER);
        }
    }
}
