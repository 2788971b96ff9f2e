//! Undo for local databases, against real servers that the tests start on loopback.

#[path = "../console/pty.rs"]
mod pty;
#[allow(dead_code)]
#[path = "../support/servers.rs"]
mod servers;
#[path = "../support/mod.rs"]
mod support;

mod console;
mod definitions;
mod finding;
mod mysql_servers;
mod obstacles;
mod properties;
mod rows;
mod shop;
mod sqlite;
mod worth;
