//! Streams and files as marked text: what a pipe carries, and what a file holds when the line gets to it.

use super::Analysis;
use super::listing::Listing;
use super::substitution::Failure;
use super::world::{MAX_VALUE, World};
use crate::risk::marked::{self, ANY};
use crate::risk::{on_disk, paths};

impl Analysis<'_> {
    /// A stream that may be any of these.
    pub(super) fn any_stream_of(&mut self, streams: &[String]) -> String {
        match streams {
            [only] => only.clone(),
            several => self.some_lines_of(several.join("\n")),
        }
    }

    /// Any line of standard input.
    pub(super) fn input_line(&mut self) -> String {
        self.some_lines_of(self.input.clone()).trim_end().to_owned()
    }

    /// A stream of any of the lines of another, in any order.
    pub(super) fn some_lines_of(&mut self, stream: String) -> String {
        if stream.lines().any(|line| line.starts_with('-'))
            || stream.lines().all(|line| line.chars().eq([ANY]))
        {
            return format!("{ANY}\n");
        }
        self.defer(Listing::Lines(stream)) + "\n"
    }

    /// A stream of the content of files.
    pub(super) fn content_of(&mut self, world: &World, names: &[String]) -> String {
        let content = |name: &String| match name.as_str() {
            "-" | "/dev/stdin" => self.input.clone(),
            "/dev/null" => String::new(),
            _ => match paths::join(&world.cwd, name) {
                path if marked::is_known(&path) && !path.contains(marked::is_wildcard) => {
                    if !self.disk.may_exist(&path) && !path.starts_with("/dev/") {
                        self.note_failure(Failure::Likely);
                    }
                    self.defer(Listing::File(path))
                }
                _ => format!("{ANY}\n"),
            },
        };
        names.iter().map(content).collect()
    }

    /// The text of a stream, with the files in it read.
    pub(super) fn read_stream(&mut self, stream: &str) -> String {
        let mut read = String::new();
        for c in stream.chars() {
            match marked::listing_index(c).and_then(|index| self.listings.get(index)) {
                Some(Listing::File(path)) => match &self.versions_of(&path.clone())[..] {
                    [only] => read += only,
                    several => read += &(several.join("\n") + "\n"),
                },
                _ => read.push(c),
            }
        }
        read
    }

    /// What a client is given in files and on standard input. The start of a long dump stands for it.
    pub(super) fn statements_given(&mut self, world: &World, files: &[String]) -> String {
        let stream = self.content_of(world, files) + &self.input;
        let mut statements = self.read_stream(&stream);
        for index in stream.chars().filter_map(marked::listing_index) {
            if let Some(Listing::File(path)) = self.listings.get(index) {
                statements.extend(on_disk::start_of_long_file(path));
            }
        }
        statements
    }

    /// What a file may hold when the line gets to it.
    pub(super) fn versions_of(&mut self, path: &str) -> Vec<String> {
        let tidy = paths::tidy(path);
        let (written, others): (Vec<_>, _) = std::mem::take(&mut self.contents)
            .into_iter()
            .partition(|(file, _)| *file == tidy);
        // While a file is being read it is out of the table, as it may be made from itself.
        self.contents = others;
        let mut versions: Vec<String> = written
            .iter()
            .map(|(_, content)| self.read_stream(content))
            .collect();
        self.contents.extend(written);
        if paths::within(&tidy, "/dev").is_none() && paths::within(&tidy, "/proc").is_none() {
            versions.extend(on_disk::read(path));
        }
        if versions.is_empty() || self.disk.is_rewritten(path) {
            versions.push(ANY.into());
        }
        versions
    }

    pub(super) fn note_content(&mut self, files: &[String], content: &str) {
        for file in files.iter().filter(|_| content.len() <= MAX_VALUE).take(4) {
            let written = (paths::tidy(file), content.to_owned());
            if !self.contents.contains(&written) {
                self.contents.push(written);
            }
        }
    }
}
