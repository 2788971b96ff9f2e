//! Reading a client's file, and replacing it in one step.

use std::fs;
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::{Path, PathBuf};

use super::error::InstallError;

const MAX_BYTES: u64 = 8 << 20;

/// The file's text, or `None` if there is no file.
pub(in crate::clients) fn read(path: &Path) -> Result<Option<String>, InstallError> {
    let unreadable = |cause| InstallError::Unreadable {
        path: path.to_owned(),
        cause,
    };
    match fs::metadata(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        Err(error) => return Err(unreadable(error)),
        Ok(metadata) if !metadata.is_file() => {
            return Err(unreadable(io::Error::other("it is not a regular file")));
        }
        Ok(metadata) if metadata.len() > MAX_BYTES => {
            return Err(unreadable(io::Error::other("it is larger than 8 MiB")));
        }
        Ok(_) => {}
    }
    String::from_utf8(fs::read(path).map_err(unreadable)?)
        .map(Some)
        .map_err(|error| {
            let valid =
                String::from_utf8_lossy(&error.as_bytes()[..error.utf8_error().valid_up_to()]);
            InstallError::Unparsable {
                path: path.to_owned(),
                line: valid.split('\n').count(),
                column: valid
                    .chars()
                    .rev()
                    .take_while(|&letter| letter != '\n')
                    .count()
                    + 1,
                reason: "The text is not UTF-8".into(),
            }
        })
}

/// Replaces the file that `path` leads to in one step, keeping its mode and owner.
pub(super) fn replace(path: &Path, text: &str) -> io::Result<()> {
    let target = link_target(path);
    let folder = target.parent().unwrap_or(Path::new("."));
    fs::create_dir_all(folder)?;
    let old = fs::metadata(&target).ok();
    let mode = if old.is_some() { 0o600 } else { 0o666 };
    let mut file = tempfile::Builder::new()
        .permissions(fs::Permissions::from_mode(mode))
        .tempfile_in(folder)?;
    if let Some(old) = old {
        // Only root may give a file away, and only root needs to.
        _ = fchown(file.as_file(), Some(old.uid()), Some(old.gid()));
        file.as_file().set_permissions(old.permissions())?;
    }
    file.write_all(text.as_bytes())?;
    file.as_file().sync_all()?;
    file.persist(&target)?;
    Ok(())
}

/// Unlike `canonicalize`, this follows a link to a file that does not exist yet.
fn link_target(path: &Path) -> PathBuf {
    const MAX_LINKS: usize = 40;
    let follow = |link: &PathBuf| Some(link.parent()?.join(fs::read_link(link).ok()?));
    std::iter::successors(Some(path.to_owned()), follow)
        .take(MAX_LINKS)
        .last()
        .unwrap_or_default()
}
