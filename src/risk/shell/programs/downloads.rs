//! `curl` and `wget`, which can take the name of a file from its address.

use super::Call;
use crate::model::Effect;
use crate::risk::marked::{self, SOME};
use crate::risk::shell::Analysis;
use crate::risk::{on_disk, paths};

const WGET_PICKS_NAMES: &str = "-r -m -p -x -i -E --recursive --mirror --page-requisites --input-file \
    --content-disposition --trust-server-names";

/// The last part of an address's path, with its query.
fn remote_name(address: &str) -> &str {
    let address = address.split('#').next().unwrap_or(address);
    let path = address.split_once("://").map_or(address, |(_, rest)| rest);
    let query = path.find('?').unwrap_or(path.len());
    path[..query]
        .rfind('/')
        .map_or(if marked::is_known(path) { "" } else { path }, |slash| {
            &path[slash + 1..]
        })
}

impl Analysis<'_> {
    fn download_into(&mut self, call: &Call, folder: &str) {
        self.found
            .note_rule(Effect::Destructive, &call.rule.id, None);
        self.cover_sources(&call.world, folder);
    }

    pub(super) fn curl(&mut self, call: &Call) {
        self.cover_local_server(call);
        let options = &call.options;
        let folder = options.value("--output-dir").unwrap_or_default();
        let mut names = options.values("-o --output");
        names.retain(|name| name != "-");
        if options.has("-O --remote-name --remote-name-all") {
            let addresses = [options.operands.clone(), options.values("--url")].concat();
            for address in addresses.iter().flat_map(|address| self.resolve(address)) {
                names.extend(remote_name(&address).split('?').next().map(str::to_owned));
            }
        }
        if options.has("-J --remote-header-name") {
            self.download_into(call, if folder.is_empty() { "." } else { &folder });
        }
        // curl has patterns of its own, which it numbers with `#`.
        let known = |name: &String| {
            name.find(['#', '[', '{'])
                .map_or(name.clone(), |at| format!("{}{SOME}", &name[..at]))
        };
        let files: Vec<String> = names
            .iter()
            .filter(|name| !name.is_empty())
            .map(|name| paths::join(&folder, &known(name)))
            .collect();
        self.overwrite(call, &files);
    }

    pub(super) fn wget(&mut self, call: &Call) {
        self.cover_local_server(call);
        let options = &call.options;
        if options.has("-O --output-document --spider") {
            return;
        }
        let folder = options
            .value("-P --directory-prefix")
            .unwrap_or(".".to_owned());
        if options.has(WGET_PICKS_NAMES) {
            return self.download_into(call, &folder);
        }
        for address in options
            .operands
            .iter()
            .flat_map(|address| self.resolve(address))
            .collect::<Vec<_>>()
        {
            let name = Some(remote_name(&address))
                .filter(|name| !name.is_empty())
                .unwrap_or("index.html");
            let file = paths::below(
                &folder,
                &name
                    .find('%')
                    .map_or(name.to_owned(), |at| format!("{}{SOME}", &name[..at])),
            );
            // A name that is taken gets the first free number.
            let is_free = |name: &String| !on_disk::exists(&paths::join(&call.world.cwd, name));
            let numbered = (1..1000)
                .map(|number| format!("{file}.{number}"))
                .find(is_free)
                .filter(|_| !is_free(&file));
            self.overwrite(
                call,
                &[file].into_iter().chain(numbered).collect::<Vec<_>>(),
            );
        }
    }
}
