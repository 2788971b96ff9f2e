//! Who is listening at an address. A port on this machine can be a tunnel to production, so doover looks before it knocks.

mod owner;

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

use anyhow::Result;

use super::engine::{Door, Obstacle};
use super::find::LOCALHOST;
use crate::model::{GapCause, Place};

use owner::Listener;

const SERVERS: [&str; 4] = ["postgres", "postmaster", "mysqld", "mariadbd"];

/// What container engines forward a published port with. Linux cuts a program's name at 15 characters.
const FORWARDERS: [&str; 14] = [
    "docker-proxy",
    "dockerd",
    "com.docker.back",
    "com.docker.vpnk",
    "vpnkit",
    "rootlesskit",
    "rootlessport",
    "slirp4netns",
    "pasta",
    "conmon",
    "gvproxy",
    "OrbStack",
    "containerd",
    "nerdctl",
];

/// A way in that has been looked at.
pub(super) struct Entrance {
    pub door: Door,
    /// It changes when the server is started again.
    pub listener: String,
}

/// `trusted` is a listener that was found to be a database server before.
pub(super) fn entrance(place: &Place, trusted: Option<&str>) -> Result<Entrance> {
    let (door, listener) = match place {
        Place::Tcp { host, port } => on_loopback(host, *port)?,
        Place::Socket(path) | Place::File(path) => {
            let listener = owner::listener_at(path)?.ok_or(Obstacle(GapCause::DatabaseStopped))?;
            (Door::Socket(path.clone()), listener)
        }
    };
    let identity = listener.identity();
    if trusted != Some(&identity) && !leads_to_a_server(&listener) {
        return Err(Obstacle(GapCause::DatabaseTunnel).into());
    }
    Ok(Entrance {
        door,
        listener: identity,
    })
}

/// For a database that the user listed, which is entered wherever it is.
pub(super) fn listed_entrance(place: &Place) -> Entrance {
    let door = match place {
        Place::Tcp { host, port } => Door::Host(host.clone(), *port),
        Place::Socket(path) | Place::File(path) => Door::Socket(path.clone()),
    };
    Entrance {
        door,
        listener: String::new(),
    }
}

/// No name is ever looked up: the answer could change, and the question could be slow.
fn on_loopback(host: &str, port: u16) -> Result<(Door, Listener)> {
    let addresses: Vec<IpAddr> = match host.parse::<IpAddr>() {
        Ok(address) if address.is_loopback() => vec![address],
        _ if host == LOCALHOST => vec![Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()],
        _ => return Err(Obstacle(GapCause::DatabaseRemote).into()),
    };
    for address in addresses.into_iter().map(|ip| SocketAddr::new(ip, port)) {
        if let Some(listener) = owner::listener_on(address)? {
            return Ok((Door::Address(address), listener));
        }
    }
    Err(Obstacle(GapCause::DatabaseStopped).into())
}

fn leads_to_a_server(listener: &Listener) -> bool {
    let is_known = |program: &String| {
        SERVERS.contains(&program.as_str()) || FORWARDERS.iter().any(|one| program.starts_with(one))
    };
    match listener.programs() {
        Some(programs) => programs.iter().any(is_known),
        // Another user's, in a container or behind a setting that hides processes.
        None => !listener.is_ours(),
    }
}
