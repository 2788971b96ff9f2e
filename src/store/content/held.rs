//! Keeping a file by a hard link, which costs next to no time and no space.
//!
//! A link is a copy only once the file has no other name. So it serves for files that a command can
//! unlink but not write, and for git's read-only packs. The link is named after the file's stamp, so
//! that all who hold one version of a file share it.

use std::ffi::OsStr;
use std::io;
use std::os::fd::AsFd;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use rustix::fs::AtFlags;
use rustix::io::Errno;

use super::{Holder, Holdings, Object};
use crate::disk;
use crate::model::{Body, Hash, Node, Stamp};

pub fn held_key(stamp: &Stamp) -> Hash {
    let identity = [stamp.inode as i64, stamp.size as i64, stamp.mtime, 0];
    blake3::hash(identity.map(i64::to_le_bytes).as_flattened())
}

/// The record of a held file. Linking changes the ctime, so that is left out.
fn as_held(node: &Node, other_names: u32) -> Node {
    Node {
        body: Body::Held(held_key(&node.stamp)),
        stamp: Stamp {
            ctime: 0,
            ..node.stamp
        },
        settled: false,
        other_names,
        ..node.clone()
    }
}

/// The link by which a file is held.
#[derive(Clone)]
pub struct Link {
    holder: Arc<Holder>,
    key: Hash,
    /// What the file is now.
    pub now: Node,
}

impl Link {
    pub fn path(&self) -> PathBuf {
        self.holder.path().join(self.key.to_hex().as_str())
    }

    pub fn holder(&self) -> &Holder {
        &self.holder
    }

    /// Whether the file still has a name of the user's, through which it can be written.
    pub fn is_shared(&self) -> bool {
        self.now.is_linked()
    }

    /// Whether it still has the bytes that were recorded. Git touches the mtime of its read-only
    /// packs without writing to them.
    pub fn is_intact(&self, recorded: &Node) -> bool {
        let (now, then) = (self.now.stamp, recorded.stamp);
        now.size == then.size && (now.mtime == then.mtime || recorded.is_read_only())
    }

    pub fn as_object(&self) -> Object {
        Object::Held {
            link: self.path(),
            size: self.now.size(),
        }
    }

    /// Gives the file another name.
    pub fn link_to(&self, folder: impl AsFd, name: &OsStr) -> io::Result<()> {
        let own_name = self.key.to_hex();
        let from = &self.holder.handle;
        Ok(rustix::fs::linkat(
            from,
            own_name.as_str(),
            folder,
            name,
            AtFlags::empty(),
        )?)
    }

    pub fn remove(&self) {
        self.holder.remove(&self.key);
    }
}

impl Holder {
    fn stat(&self, key: &Hash) -> Option<Node> {
        disk::stat_at(&self.handle, key.to_hex().as_str().as_ref()).ok()?
    }

    /// False if there was no such link.
    pub fn remove(&self, key: &Hash) -> bool {
        rustix::fs::unlinkat(&self.handle, key.to_hex().as_str(), AtFlags::empty()).is_ok()
    }

    /// A link that cannot be moved stays where it is.
    pub(super) fn move_links_to(&self, other: &Self) {
        for key in self.keys() {
            let name = key.to_hex();
            let _ = rustix::fs::renameat(&self.handle, name.as_str(), &other.handle, name.as_str());
        }
        other.has_new_links.store(true, Relaxed);
    }

    /// The key of every link in it.
    pub fn keys(&self) -> impl Iterator<Item = Hash> + use<> {
        let entries = disk::entries_in(self.path());
        entries.flat_map(|entry| Hash::from_hex(entry.file_name().as_encoded_bytes()))
    }

    /// Holds the file that `node` describes, if it is not held already, and gives its record.
    pub fn hold(&self, folder: impl AsFd, name: &OsStr, node: &Node) -> Option<Node> {
        let link = held_key(&node.stamp).to_hex();
        match rustix::fs::linkat(folder, name, &self.handle, link.as_str(), AtFlags::empty()) {
            Ok(()) => {
                self.has_new_links.store(true, Relaxed);
                Some(as_held(node, node.other_names))
            }
            Err(Errno::EXIST) => self.held_already(node),
            Err(_) => None,
        }
    }

    /// The record of the file that `node` describes, if one of its names is a link in here.
    fn held_already(&self, node: &Node) -> Option<Node> {
        let link = self.stat(&held_key(&node.stamp))?;
        let is_same_file = link.stamp.same_bytes(&node.stamp);
        is_same_file.then(|| as_held(node, node.other_names.saturating_sub(1)))
    }
}

impl Holdings {
    /// The link of a held file, whatever has become of that.
    pub fn link_of(&self, node: &Node) -> Option<Link> {
        let key = node.held_as()?;
        self.find(|holder| {
            let now = holder.stat(&key)?;
            Some(Link {
                holder: Arc::clone(holder),
                key,
                now,
            })
        })
    }

    /// The link of a held file, if it still has the bytes that were recorded.
    pub fn intact_link_of(&self, node: &Node) -> Option<Link> {
        self.link_of(node).filter(|link| link.is_intact(node))
    }

    /// The record of the file that `node` describes, if one of its names is a link of the store's.
    pub fn held_already(&self, node: &Node) -> Option<Node> {
        node.is_linked()
            .then(|| self.find(|holder| holder.held_already(node)))?
    }

    /// Drops the link of a held file that the caller has seen under another name. False if it had none.
    pub fn release(&self, node: &Node) -> bool {
        let remove = |key| self.find(|holder| holder.remove(&key).then_some(()));
        node.held_as().and_then(remove).is_some()
    }

    /// Drops the link of a held file that lives on under another name.
    pub fn release_survivor(&self, node: &Node) {
        if let Some(link) = self.link_of(node).filter(Link::is_shared) {
            link.remove();
        }
    }
}
