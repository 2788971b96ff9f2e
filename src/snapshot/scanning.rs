//! One root on its way through a scan.

use std::io;
use std::path::PathBuf;
use std::sync::atomic::Ordering::Relaxed;

use rustix::fs::CWD;

use super::place::root_place;
use super::read::Job;
use super::tally::Tally;
use super::walk::Folder;
use super::watched::{Contact, Watched};
use super::{Reach, Root};
use crate::disk::{self, Spellings};
use crate::model::Node;
use crate::settings::Settings;

/// A guess with more than this in it is not saved: it is more likely a place that is read than one that is written.
pub(super) const LIKELY_ENTRIES: u64 = 20_000;
const LIKELY_BYTES: u64 = 512 << 20;

pub(super) struct Scanning<'r> {
    pub root: &'r mut Root,
    pub folder: Option<Folder>,
    pub tally: Tally,
    pub contact: Contact,
    /// Its parent could not be searched, so it is not known even to be absent.
    pub is_hidden: bool,
    /// In the snapshot that this scan repeats.
    pub was_a_folder: bool,
}

/// `None` if nothing is there under exactly that name.
fn look_at(root: &Root, spellings: &Spellings) -> io::Result<Option<Node>> {
    use io::ErrorKind::{InvalidFilename, NotADirectory, NotFound};
    // Most guesses are not there, which one call can tell.
    if root.reach == Reach::Likely && matches!(disk::stat_at(CWD, root.path.as_os_str()), Ok(None))
    {
        return Ok(None);
    }
    let look = || {
        let (parent, name) = disk::open_parent(&root.path)?;
        let found = disk::stat_at(&parent, name)?;
        let Some(mut node) = found.filter(|_| spellings.is_exact(&root.path)) else {
            return Ok(None);
        };
        if node.is_link() {
            node.body = disk::read_link(&parent, name);
        } else if node.is_folder() && root.reach == Reach::Entry {
            node.body = Node::new_folder().body;
            let folder = disk::open_child(&parent, name);
            node.xattrs = folder
                .map(|folder| disk::read_xattrs(&folder))
                .unwrap_or_default();
        }
        Ok(Some(node))
    };
    look().or_else(|error: io::Error| match error.kind() {
        NotFound | NotADirectory | InvalidFilename => Ok(None),
        _ => Err(error),
    })
}

impl Root {
    /// The entry at a path as it is now. A folder is not entered, and a file is not read.
    pub(crate) fn entry_at(path: PathBuf, spellings: &Spellings) -> io::Result<Self> {
        let mut root = Self {
            path,
            reach: Reach::Entry,
            node: None,
        };
        root.node = look_at(&root, spellings)?;
        Ok(root)
    }
}

impl<'r> Scanning<'r> {
    pub(super) fn of(root: &'r mut Root, contact: Contact, spellings: &Spellings) -> Self {
        let was_a_folder = root.node.as_ref().is_some_and(Node::is_folder);
        let is_hidden = look_at(root, spellings)
            .map(|node| root.node = node)
            .is_err();
        Self {
            root,
            folder: None,
            tally: Tally::default(),
            contact,
            is_hidden,
            was_a_folder,
        }
    }

    pub(super) fn is_entered(&self) -> bool {
        let is_folder = self.root.node.as_ref().is_some_and(Node::is_folder);
        is_folder && !self.is_hidden && self.root.reach != Reach::Entry
    }

    pub(super) fn is_hinted(&self) -> bool {
        self.is_entered() && self.contact.hint().is_some()
    }

    pub(super) fn has_met_a_new_link(&self) -> bool {
        self.contact
            .watched()
            .is_some_and(Watched::has_met_a_new_link)
    }

    pub(super) fn collect_jobs<'j>(&'j mut self, jobs: &mut Vec<Job<'j>>, settings: &Settings) {
        let Root { path, reach, node } = &mut *self.root;
        if let Some(folder) = &mut self.folder {
            return Job::collect(folder, *reach, jobs);
        }
        if let Some(node) = node.as_mut().filter(|node| Job::is_wanted(node))
            && let Some((folder, name)) = path.parent().zip(path.file_name())
        {
            jobs.push(Job {
                folder,
                name,
                node,
                tier: root_place(path, *reach, settings).tier,
                reach: *reach,
            });
        }
    }

    pub(super) fn drop_if_large(&mut self, settings: &Settings) {
        let mut jobs = Vec::new();
        self.collect_jobs(&mut jobs, settings);
        let bytes: u64 = jobs.iter().map(|job| job.node.size()).sum();
        if bytes > LIKELY_BYTES || self.tally.entries.load(Relaxed) > LIKELY_ENTRIES {
            self.folder = None;
            self.is_hidden = true;
            self.tally = Tally::default();
        }
    }
}
