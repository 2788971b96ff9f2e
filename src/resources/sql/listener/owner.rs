//! Finding what listens on a port or a unix socket, without connecting to it.

use std::io;
use std::net::SocketAddr;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::Path;

#[derive(Debug)]
pub(crate) struct Listener {
    owner: u32,
    /// On Linux the socket's inode, and elsewhere the id of its process. Zero if it is not known.
    number: u64,
    #[cfg_attr(not(target_os = "linux"), expect(dead_code))]
    port: Option<u16>,
}

impl Listener {
    /// The same for as long as it listens.
    pub(crate) fn identity(&self) -> String {
        format!("{} {}", self.owner, self.number)
    }

    pub(crate) fn is_ours(&self) -> bool {
        self.owner == rustix::process::geteuid().as_raw()
    }

    /// The names of the programs that it may belong to. `None` if none can be seen.
    pub(crate) fn programs(&self) -> Option<Vec<String>> {
        Some(system::programs(self)).filter(|programs| !programs.is_empty())
    }
}

pub(crate) fn listener_on(address: SocketAddr) -> io::Result<Option<Listener>> {
    system::listener_on(address)
}

pub(crate) fn listener_at(path: &Path) -> io::Result<Option<Listener>> {
    let Some(socket) = path.metadata().ok().filter(|it| it.file_type().is_socket()) else {
        return Ok(None);
    };
    Ok(system::number_at(path, &socket)?.map(|number| Listener {
        owner: socket.uid(),
        number,
        port: None,
    }))
}

#[cfg(target_os = "linux")]
mod system {
    use std::fs::{self, File, Metadata};
    use std::io::{self, BufRead, BufReader};
    use std::net::{IpAddr, SocketAddr};
    use std::os::unix::fs::MetadataExt;
    use std::path::{Path, PathBuf};

    use super::Listener;

    const LISTENING: &str = "0A";

    /// The kernel prefers a listener on the very address to one on all, and one of the same family to the other.
    pub(super) fn listener_on(address: SocketAddr) -> io::Result<Option<Listener>> {
        let mut on_all = None;
        let tables = ["/proc/net/tcp", "/proc/net/tcp6"];
        for table in &tables[usize::from(address.is_ipv6())..] {
            for (bound, listener) in listeners_in(table, address.port())? {
                if bound.to_canonical() == address.ip() {
                    return Ok(Some(listener));
                }
                on_all = on_all.or(bound.is_unspecified().then_some(listener));
            }
        }
        Ok(on_all)
    }

    fn listeners_in(table: &str, port: u16) -> io::Result<Vec<(IpAddr, Listener)>> {
        let file = match File::open(table) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            opened => opened?,
        };
        let mut found = Vec::new();
        for line in BufReader::new(file).lines().skip(1) {
            let line = line?;
            let fields: Vec<&str> = line.split_whitespace().collect();
            // Listeners come first, and there can be very many connections after them.
            if fields.get(3) != Some(&LISTENING) {
                break;
            }
            found.extend(parse(&fields).filter(|(_, listener)| listener.port == Some(port)));
        }
        Ok(found)
    }

    fn parse(fields: &[&str]) -> Option<(IpAddr, Listener)> {
        let (address, port) = fields.get(1)?.split_once(':')?;
        let mut bytes = Vec::new();
        for at in (0..address.len()).step_by(8) {
            let word = u32::from_str_radix(address.get(at..at + 8)?, 16).ok()?;
            bytes.extend(word.to_ne_bytes());
        }
        let address = match <[u8; 4]>::try_from(bytes.as_slice()) {
            Ok(four) => four.into(),
            Err(_) => <[u8; 16]>::try_from(bytes).ok()?.into(),
        };
        let listener = Listener {
            owner: fields.get(7)?.parse().ok()?,
            number: fields.get(9)?.parse().ok()?,
            port: u16::from_str_radix(port, 16).ok(),
        };
        Some((address, listener))
    }

    /// A socket that a container shares is in no table of ours, but then it is another user's.
    pub(super) fn number_at(path: &Path, socket: &Metadata) -> io::Result<Option<u64>> {
        const ACCEPTS: &str = "00010000";
        let is_it = |bound: &&str| {
            Path::new(bound).file_name() == path.file_name()
                && fs::metadata(bound)
                    .is_ok_and(|it| (it.dev(), it.ino()) == (socket.dev(), socket.ino()))
        };
        let table = String::from_utf8_lossy(&fs::read("/proc/net/unix")?).into_owned();
        let number = table.lines().find_map(|line| {
            let (start, _) = line.split_once(" /")?;
            let fields: Vec<&str> = start.split_whitespace().collect();
            Some(&line[start.len() + 1..])
                .filter(|bound| fields.get(3) == Some(&ACCEPTS) && is_it(bound))?;
            fields.get(6)?.parse().ok()
        });
        let is_ours = socket.uid() == rustix::process::geteuid().as_raw();
        Ok(number.or((!is_ours).then_some(0)))
    }

    /// The programs that hold the socket, where their descriptors can be seen. Else any that its owner runs.
    pub(super) fn programs(listener: &Listener) -> Vec<String> {
        let entries = crate::disk::entries_in(Path::new("/proc"));
        let is_process =
            |entry: &fs::DirEntry| entry.file_name().to_string_lossy().parse::<u32>().is_ok();
        let processes = entries.filter(is_process).map(|entry| entry.path());
        let socket = PathBuf::from(format!("socket:[{}]", listener.number));
        let mut holders = Vec::new();
        let mut closed = Vec::new();
        for process in processes.filter(|process| owner_of(process) == Some(listener.owner)) {
            match holds(&process, &socket) {
                Ok(true) => holders.push(process),
                Ok(false) => {}
                Err(_) => closed.push(process),
            }
        }
        if holders.is_empty() {
            holders.extend(closed.extract_if(.., |process| forwards(process, listener.port)));
        }
        let suspects = if holders.is_empty() { closed } else { holders };
        suspects
            .iter()
            .filter_map(|process| name_of(process))
            .collect()
    }

    fn owner_of(process: &Path) -> Option<u32> {
        let status = fs::read_to_string(process.join("status")).ok()?;
        let ids = status.lines().find_map(|line| line.strip_prefix("Uid:"))?;
        ids.split_whitespace().nth(1)?.parse().ok()
    }

    fn holds(process: &Path, socket: &Path) -> io::Result<bool> {
        for descriptor in fs::read_dir(process.join("fd"))?.flatten() {
            match descriptor.path().read_link() {
                Ok(target) if target == socket => return Ok(true),
                Err(error) if error.kind() == io::ErrorKind::PermissionDenied => return Err(error),
                _ => {}
            }
        }
        Ok(false)
    }

    /// A program that is told to forward the port, as by `ssh -L 5432:host:5432`, is taken for its listener.
    fn forwards(process: &Path, port: Option<u16>) -> bool {
        const TUNNELS: [&str; 5] = [
            "ssh",
            "socat",
            "kubectl",
            "cloud-sql-proxy",
            "cloud_sql_proxy",
        ];
        let line = fs::read(process.join("cmdline")).unwrap_or_default();
        let line = String::from_utf8_lossy(&line);
        let mut numbers = line.split(|one: char| !one.is_ascii_digit());
        name_of(process).is_some_and(|name| TUNNELS.contains(&name.as_str()))
            && port.is_some_and(|port| numbers.any(|number| number.parse() == Ok(port)))
    }

    fn name_of(process: &Path) -> Option<String> {
        let name = fs::read_to_string(process.join("comm")).ok()?;
        Some(name.trim_end().to_owned())
    }
}

#[cfg(not(target_os = "linux"))]
mod system {
    use std::fs::Metadata;
    use std::io;
    use std::net::SocketAddr;
    use std::os::unix::fs::MetadataExt;
    use std::path::Path;
    use std::process::Command;
    use std::time::Duration;

    use super::Listener;
    use crate::disk::output_within;

    fn output_of(program: &str, arguments: &[&str]) -> io::Result<String> {
        let mut command = Command::new(program);
        let time = Duration::from_secs(2);
        let output = output_within(command.args(arguments), b"", time, 1 << 20)?;
        Ok(String::from_utf8_lossy(&output.stdout).into_owned())
    }

    fn first_process(arguments: &[&str]) -> io::Result<Option<u64>> {
        let ids = output_of("/usr/sbin/lsof", arguments)?;
        Ok(ids.lines().find_map(|id| id.parse().ok()))
    }

    /// `lsof` sees only this user's processes. If it is none of them, it is another user's or nobody's.
    pub(super) fn listener_on(address: SocketAddr) -> io::Result<Option<Listener>> {
        let port = format!("-iTCP:{}", address.port());
        let process = first_process(&["-nPt", &port, "-sTCP:LISTEN"])?;
        let us = rustix::process::geteuid().as_raw();
        Ok(Some(Listener {
            owner: process.map_or(u32::MAX, |_| us),
            number: process.unwrap_or(0),
            port: Some(address.port()),
        }))
    }

    pub(super) fn number_at(path: &Path, socket: &Metadata) -> io::Result<Option<u64>> {
        let process = first_process(&["-t", "--", &path.to_string_lossy()])?;
        let is_ours = socket.uid() == rustix::process::geteuid().as_raw();
        Ok(process.or((!is_ours).then_some(0)))
    }

    pub(super) fn programs(listener: &Listener) -> Vec<String> {
        if listener.number == 0 {
            return Vec::new();
        }
        let id = listener.number.to_string();
        let names = output_of("/bin/ps", &["-o", "ucomm=", "-p", &id]).unwrap_or_default();
        names.lines().map(|name| name.trim().to_owned()).collect()
    }
}
