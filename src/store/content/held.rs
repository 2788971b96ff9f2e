//! Keeping a large file by a hard link, which costs neither time nor space.
//!
//! A link is a copy only once the file has no other name. So it serves for files that can be unlinked but not written:
//! the targets of a fully understood `rm`, and git's packs. If the file survives, the link is dropped or copied.

use std::ffi::OsStr;
use std::fs::File;
use std::os::fd::AsFd;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, CWD};

use super::{Batch, Contents, HELD, Object};
use crate::disk;
use crate::model::{Body, GapCause, Hash, Node};

pub const HOLD_FROM: u64 = 16 << 20;

/// Makes the links of one snapshot.
pub struct Holder {
    dir: PathBuf,
}

fn link_path(store: &Path, key: &Hash) -> PathBuf {
    store.join(HELD).join(key.to_hex().as_str())
}

fn link_stat(link: &Path) -> Option<Node> {
    disk::stat_at(CWD, link.as_os_str()).ok()?
}

/// Git touches the mtime of its read-only packs without writing to them.
fn is_intact(link: &Node, recorded: &Node) -> bool {
    link.stamp.size == recorded.stamp.size
        && (link.stamp.mtime == recorded.stamp.mtime || recorded.mode & 0o222 == 0)
}

impl Holder {
    /// Holds the file if it is held already, or if `may_link` agrees. Links with the same `salt` are shared.
    pub fn hold(
        &self,
        folder: impl AsFd,
        name: &OsStr,
        node: &Node,
        salt: i64,
        may_link: impl FnOnce() -> bool,
    ) -> Option<Node> {
        let identity = [
            node.stamp.inode as i64,
            node.stamp.size as i64,
            node.stamp.mtime,
            salt,
        ];
        let key = blake3::hash(identity.map(i64::to_le_bytes).as_flattened());
        let link = link_path(&self.dir, &key);
        if link_stat(&link).is_none() {
            if node.owner.0 != rustix::process::geteuid().as_raw() || !may_link() {
                return None;
            }
            disk::create_private_folder(link.parent()?).ok()?;
            rustix::fs::linkat(folder, name, CWD, &link, AtFlags::empty()).ok()?;
            File::open(link.parent()?)
                .and_then(|held| held.sync_all())
                .ok()?;
        }
        link_stat(&link).filter(|linked| linked.stamp.same_bytes(&node.stamp))?;
        // Linking changes the ctime and the link count, which must not make the folder's listing differ each time.
        let stamp = crate::model::Stamp {
            ctime: 0,
            ..node.stamp
        };
        Some(Node {
            body: Body::Held(key),
            stamp,
            settled: false,
            linked: false,
            ..node.clone()
        })
    }
}

impl Contents<'_> {
    pub fn holder(&self) -> Holder {
        Holder {
            dir: self.dir.to_owned(),
        }
    }

    pub(super) fn held_object(&self, key: &Hash, node: &Node) -> Option<Object> {
        let link = link_path(self.dir, key);
        link_stat(&link).filter(|found| is_intact(found, node))?;
        Some(Object::Held {
            link,
            size: node.stamp.size,
        })
    }

    /// Makes sure that a held file whose path is gone is safe from any name it has left.
    pub fn secure(&self, node: &mut Node, batch: &Batch) {
        let Body::Held(key) = &node.body else { return };
        let link = link_path(self.dir, key);
        let found = link_stat(&link);
        // It was written to while a prompt waited. The link has what the command then deleted.
        if let Some(found) = found.as_ref().filter(|_| node.mode & 0o222 != 0) {
            (node.stamp.size, node.stamp.mtime) = (found.stamp.size, found.stamp.mtime);
        }
        match found.filter(|found| is_intact(found, node)) {
            Some(found) if found.linked => {
                let copied = File::open(&link)
                    .and_then(|file| batch.save_file(&file, node.stamp.size, None));
                node.body = copied.map_or(Body::Unsaved(GapCause::NoRoom), Body::File);
            }
            Some(_) => drop(std::fs::set_permissions(
                &link,
                std::fs::Permissions::from_mode(0o600),
            )),
            None => node.body = Body::Unsaved(GapCause::Damaged),
        }
    }

    pub fn holds_any(&self) -> bool {
        self.dir
            .join(HELD)
            .read_dir()
            .is_ok_and(|mut links| links.next().is_some())
    }

    /// Drops a link if its file lives on under another name.
    pub fn release_survivor(&self, key: &Hash) {
        let link = link_path(self.dir, key);
        if link_stat(&link).is_some_and(|found| found.linked) {
            let _ = std::fs::remove_file(link);
        }
    }
}
