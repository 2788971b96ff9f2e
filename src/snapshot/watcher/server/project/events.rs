//! What each of the kernel's events means for a project.

use std::ffi::CStr;
use std::mem::MaybeUninit;
use std::rc::Rc;

use rustix::fs::inotify::{Event, ReadFlags, Reader};
use rustix::io::Errno;

use super::Project;
use crate::model::raw_path;
use crate::snapshot::watcher::Extent;
use crate::snapshot::watcher::server::Break;
use crate::snapshot::watcher::server::watches::{Depth, Folder};

const READS: ReadFlags = ReadFlags::OPEN.union(ReadFlags::CLOSE_NOWRITE);
const CLOSES: ReadFlags = ReadFlags::CLOSE_WRITE.union(ReadFlags::CLOSE_NOWRITE);
const COMES: ReadFlags = ReadFlags::CREATE.union(ReadFlags::MOVED_TO);
const GOES: ReadFlags = ReadFlags::DELETE.union(ReadFlags::MOVED_FROM);

/// More notes than this between two questions are not worth their memory.
const MOST_NOTES: usize = 100_000;

impl Project {
    /// Reads all events that are in the queue now. It does not chase those that come meanwhile.
    pub(crate) fn read_events(&mut self) -> Result<(), Break> {
        let queue = Rc::clone(&self.watches.queue);
        let mut bytes_left = rustix::io::ioctl_fionread(&queue)? as usize;
        let mut buffer = [MaybeUninit::uninit(); 64 << 10];
        let mut reader = Reader::new(&queue, &mut buffer);
        while bytes_left > 0 || !reader.is_buffer_empty() {
            let event = match reader.next() {
                Err(Errno::AGAIN) => break,
                event => event?,
            };
            if event.events().contains(ReadFlags::QUEUE_OVERFLOW) {
                return Err(Break::Overflow);
            }
            let least_size = size_of::<libc::inotify_event>() + name_in(&event).len();
            bytes_left = bytes_left.saturating_sub(least_size);
            self.take_note(&event);
        }
        let new_files = self.new_files.as_ref().map_or(0, |files| files.len());
        if self.unsettled.len() + new_files > MOST_NOTES.max(self.room.for_folders) {
            return Err(Break::Overflow);
        }
        Ok(())
    }

    fn take_note(&mut self, event: &Event) {
        let kind = event.events();
        if kind.contains(ReadFlags::IGNORED) {
            let folder = self.watches.forget(event.wd());
            return self.unsettled.extend(folder.map(|path| path.to_path_buf()));
        }
        let Some(folder) = self.watches.folder(event.wd()).cloned() else {
            if !kind.intersects(READS) {
                for folder in self.watches.folders_of_file(event.wd()) {
                    self.changes.note(Rc::clone(folder), Extent::Folder);
                }
            }
            return;
        };
        if folder.depth == Depth::Whole && !kind.contains(ReadFlags::ISDIR) {
            self.follow_use(event, &folder);
        }
        if kind.intersects(READS) {
            return;
        }
        self.changes.note(Rc::clone(&folder.path), extent_of(event));
        if folder.depth == Depth::Whole {
            self.follow_names(event, &folder);
        }
    }

    fn follow_use(&mut self, event: &Event, folder: &Folder) {
        let kind = event.events();
        let name = name_in(event);
        if kind.contains(ReadFlags::OPEN) {
            self.in_use.opened(event.wd(), name);
        } else if kind.intersects(CLOSES) {
            self.in_use.closed(event.wd(), name);
        } else if kind.intersects(GOES) {
            let may_be_open = self.in_use.left(event.wd(), &folder.path, name);
            self.closed_file_moved = (!may_be_open).then_some(event.cookie());
        }
        let came_unseen =
            kind.contains(ReadFlags::MOVED_TO) && self.closed_file_moved != Some(event.cookie());
        if came_unseen || self.is_overlay && kind.contains(ReadFlags::CLOSE_WRITE) {
            self.in_use.doubt();
        }
    }

    fn follow_names(&mut self, event: &Event, folder: &Folder) {
        let kind = event.events();
        let path = || folder.path.join(raw_path::from_bytes(name_in(event)));
        if kind.contains(ReadFlags::ISDIR) {
            if kind.intersects(COMES | GOES) {
                self.unsettled.insert(path());
            }
        } else if let Some(new_files) = &mut self.new_files {
            // A new mode may make a file readable, and only then can it be watched.
            if kind.intersects(COMES | ReadFlags::ATTRIB) {
                new_files.insert(path());
            } else if kind.intersects(GOES) {
                new_files.remove(&path());
            }
        }
    }
}

/// Empty if the event is about the watched thing itself.
fn name_in<'e>(event: &'e Event) -> &'e [u8] {
    event.file_name().map_or(&[], CStr::to_bytes)
}

/// Two names decide which build folders are ignored, anywhere below them.
fn extent_of(event: &Event) -> Extent {
    match name_in(event) {
        b".gitignore" => Extent::Tree,
        b".git" if event.events().intersects(COMES | GOES) => Extent::Tree,
        _ => Extent::Folder,
    }
}
