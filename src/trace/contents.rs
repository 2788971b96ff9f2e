//! Taking the content of traced files into the store: what the library kept, and what is there now.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use anyhow::Result;
use rustix::fs::CWD;

use super::Trace;
use super::format::{COPY, LINK, Status};
use super::records::{Present, Touch};
use crate::disk::{self, look};
use crate::model::{Body, Change, GapCause, Node, Stamp, State, Subject, raw_path};
use crate::snapshot::{copy_within, is_quick_to_copy};
use crate::store::Store;
use crate::store::content::{Batch, Holder, held_key};

/// What was at a path, without the content of a file.
pub(super) fn node_of(present: &Present) -> Node {
    let status = &present.status;
    let body = if status.is_folder() {
        Node::new_folder().body
    } else if status.is_link() {
        Body::Link(present.link_target.clone())
    } else if status.is_fifo() {
        Body::Fifo
    } else if status.is_file() {
        Body::Unsaved(GapCause::OutOfTime)
    } else {
        Body::Unsaved(GapCause::Special)
    };
    Node {
        body,
        mode: status.mode,
        owner: (status.user, status.group),
        stamp: Stamp {
            inode: status.inode,
            size: status.size,
            mtime: status.mtime,
            ctime: status.ctime,
        },
        settled: false,
        other_names: if status.is_file() {
            status.links.saturating_sub(1)
        } else {
            0
        },
        sparse: status.is_file() && status.blocks.saturating_mul(512) < status.size,
        xattrs: present.xattrs.clone(),
    }
}

pub(super) struct Saver<'a> {
    store: &'a Store<'a>,
    trace: &'a Trace,
    earlier: &'a [Change],
    /// There is little enough that what could be held is copied instead.
    is_quick: bool,
    batch: Batch,
    deadline: Option<Instant>,
    bytes_read: u64,
    room: u64,
    /// Where each file that the command touched is now, by its inode. A file that was only renamed was not kept.
    places: Option<HashMap<u64, &'a Path>>,
    holders: HashMap<(u64, u64), Option<Arc<Holder>>>,
}

/// Where the bytes that a file had can be found.
enum Source {
    Copy(PathBuf),
    /// The file's last name, which the library gave it.
    Link(PathBuf),
    /// A name of the user's, which the file has now.
    InUse(PathBuf),
}

impl<'a> Saver<'a> {
    pub(super) fn new<'t>(
        store: &'a Store<'a>,
        trace: &'a Trace,
        earlier: &'a [Change],
        touches: impl Iterator<Item = &'t Touch>,
    ) -> Self {
        if let Some(deadline) = store.settings().deadline {
            deadline.extend_while_working();
        }
        let nodes: Vec<Node> = touches.flat_map(|it| &it.before).map(node_of).collect();
        Self {
            store,
            trace,
            earlier,
            is_quick: is_quick_to_copy(nodes.iter().filter(|node| node.is_file())),
            batch: store.contents().batch(),
            deadline: store
                .settings()
                .time_for_targets()
                .map(|time| Instant::now() + time),
            bytes_read: 0,
            room: store.room(),
            places: None,
            holders: HashMap::new(),
        }
    }

    /// What is there now is still there, and so gets less time than what was lost.
    pub(super) fn hurry(&mut self) {
        self.deadline = (self.store.settings().snapshot_time).map(|time| Instant::now() + time);
    }

    /// Gives the bytes that were read.
    pub(super) fn commit(self) -> Result<u64> {
        self.store.holdings().sync()?;
        self.batch.commit(self.store, || Ok(self.bytes_read))
    }

    pub(super) fn state_before(&mut self, path: &Path, touch: &Touch) -> State {
        let Some(present) = &touch.before else {
            return State::Absent;
        };
        let node = node_of(present);
        if !node.is_file() {
            return State::Node(node);
        }
        let known = self.on_record(path, &node, |change| &change.before);
        State::Node(known.unwrap_or_else(|| {
            self.save_old(&present.status, &node)
                .unwrap_or_else(|why| Node {
                    body: Body::Unsaved(why),
                    ..node
                })
        }))
    }

    /// Saves the file that is at `path` now.
    pub(super) fn read_content(&mut self, path: &Path, state: &mut State) {
        let State::Node(seen) = state else { return };
        if !seen.is_file() {
            return;
        }
        let known = self.on_record(path, seen, |change| &change.after);
        let known = known.filter(|known| known.vouches_for(seen));
        if let Some(known) = known.or_else(|| self.store.holdings().held_already(seen)) {
            *seen = known;
        } else if let Ok((file, node)) = disk::open_file(CWD, path.as_os_str()) {
            *seen = node;
            seen.body = self.copy(&file, seen).unwrap_or_else(Body::Unsaved);
        } else {
            seen.body = Body::Unsaved(GapCause::Unreadable);
        }
    }

    fn on_record(&self, path: &Path, seen: &Node, side: fn(&Change) -> &State) -> Option<Node> {
        let subject = Subject::Path(path.to_owned());
        let at = (self.earlier.binary_search_by(|it| it.subject.cmp(&subject))).ok()?;
        let known = side(&self.earlier[at]).node()?;
        (known.unsaved().is_none() && known.stamp.same_bytes(&seen.stamp)).then(|| known.clone())
    }

    fn save_old(&mut self, status: &Status, node: &Node) -> Result<Node, GapCause> {
        let Some(source) = self.source_of(status, node) else {
            let why = self.trace.unkept.get(&status.kept_name()).copied();
            return self
                .held_before(node)
                .ok_or(why.unwrap_or(GapCause::NotHeld));
        };
        let (Source::Copy(path) | Source::Link(path) | Source::InUse(path)) = &source;
        let mut node = node.clone();
        // A process that had it open may have written on after it was deleted.
        if let (Source::Link(_), Some(now)) = (&source, look(path)) {
            node.stamp.size = now.stamp.size;
            node.stamp.mtime = now.stamp.mtime;
        }
        if !self.is_quick
            && let Some(held) = self.hold(&source, status, &node)
        {
            return Ok(held);
        }
        let why = match self.copy_from(path, &node) {
            Ok(copied) => return Ok(copied),
            Err(why) => why,
        };
        match self.hold(&source, status, &node) {
            Some(held) => Ok(held),
            None if why == GapCause::NoRoom => self.copy_below_the_floor(path, &node),
            None => Err(why),
        }
    }

    fn copy_from(&mut self, path: &Path, node: &Node) -> Result<Node, GapCause> {
        let file = File::open(path).map_err(|_| GapCause::Unreadable)?;
        let body = self.copy(&file, node)?;
        Ok(Node {
            body,
            ..node.clone()
        })
    }

    /// What the library kept is all that is left of a file, and its room is freed with the trace. So the floor of the
    /// store's disk is no reason to drop it. If not even a small file fits, the look fails, and the next one tries again.
    fn copy_below_the_floor(&mut self, path: &Path, node: &Node) -> Result<Node, GapCause> {
        let free = disk::free_bytes(self.store.dir()).unwrap_or(0);
        let above_the_floor = std::mem::replace(&mut self.room, (free / 2).max(disk::CHUNK));
        let copied = self.copy_from(path, node);
        self.room = above_the_floor;
        copied
    }

    fn source_of(&mut self, status: &Status, node: &Node) -> Option<Source> {
        let name = status.kept_name();
        let kept = |ending: &str| {
            let name = [&name, ending.as_bytes()].concat();
            let folders = self.trace.keeping_folders.iter();
            let mut paths = folders.map(|folder| folder.join(OsStr::from_bytes(&name)));
            paths.find(|path| path.exists())
        };
        let kept = kept(COPY)
            .map(Source::Copy)
            .or_else(|| kept(LINK).map(Source::Link));
        kept.or_else(|| self.place_of(node).map(Source::InUse))
    }

    fn place_of(&mut self, node: &Node) -> Option<PathBuf> {
        let paths = self.trace.touched.keys().map(PathBuf::as_path);
        let places = self.places.get_or_insert_with(|| {
            paths
                .filter_map(|path| Some((look(path)?.stamp.inode, path)))
                .collect()
        });
        let place = *places.get(&node.stamp.inode)?;
        look(place)?
            .stamp
            .same_bytes(&node.stamp)
            .then(|| place.to_owned())
    }

    /// Another name of the file, or an earlier look, has moved its link into the store already.
    fn held_before(&self, node: &Node) -> Option<Node> {
        let held = Node {
            body: Body::Held(held_key(&node.stamp)),
            ..node.clone()
        };
        self.store.holdings().intact_link_of(&held).map(|_| held)
    }

    /// The library's link goes, since a held file counts as saved only once it has no other name.
    fn hold(&mut self, source: &Source, status: &Status, node: &Node) -> Option<Node> {
        let (Source::Link(path) | Source::InUse(path)) = source else {
            return None;
        };
        let holder = self.holders.entry(status.disk()).or_insert_with(|| {
            let folder = raw_path::parent(path);
            self.store
                .holdings()
                .holder_for(folder, &self.trace.keeping_folders)
        });
        let held = holder.as_ref()?.hold(CWD, path.as_os_str(), node)?;
        if let Source::Link(link) = source {
            let _ = std::fs::remove_file(link);
        }
        Some(held)
    }

    fn copy(&mut self, file: &File, node: &Node) -> Result<Body, GapCause> {
        let size = node.stamp.size;
        if (self.store.settings().limits.bytes).is_some_and(|most| self.bytes_read + size > most) {
            return Err(GapCause::TooManyBytes);
        }
        let hash = copy_within(&self.batch, file, size, self.deadline, &mut self.room)?;
        self.bytes_read += size;
        Ok(Body::File(hash))
    }
}
