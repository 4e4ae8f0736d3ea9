//! Replacing a file so that, whenever the process or the machine stops, it is wholly old or wholly new.

use std::fs::{self, File, Metadata};
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, fchown};
use std::path::{Path, PathBuf};

use belay_core::{Result, bail};

use crate::source::from_io;

/// As many as Linux follows.
const MAX_LINKS: usize = 40;

/// Equal for any two paths that lead to one name in one folder, whether or not there is a file yet.
#[derive(PartialEq, Eq)]
pub struct Place {
    folder: (u64, u64),
    /// In lower case, as some file systems ignore it.
    name: String,
}

impl Place {
    pub fn of(path: &Path) -> Option<Self> {
        let path = follow_links(path).ok()?;
        let folder = fs::metadata(folder_of(&path)).ok()?;
        Some(Self { folder: (folder.dev(), folder.ino()), name: path.file_name()?.to_string_lossy().to_lowercase() })
    }
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Unlike `canonicalize`, this follows a link to a file that is yet to be made.
fn follow_links(path: &Path) -> io::Result<PathBuf> {
    let mut path = path.to_owned();
    for _ in 0..=MAX_LINKS {
        match fs::read_link(&path) {
            Ok(target) => path = folder_of(&path).join(target),
            Err(_) => return Ok(path),
        }
    }
    Err(io::Error::from_raw_os_error(libc::ELOOP))
}

/// Gives `path`, or what it links to, the bytes that `write` writes. They are on the disk when this returns.
pub fn replace(path: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    // The system's own lookup comes first, as it may forbid following a link that `read_link` would read.
    let old = match fs::metadata(path) {
        Ok(old) if old.is_dir() => return Err(from_io(io::Error::from_raw_os_error(libc::EISDIR))),
        Ok(old) if !old.is_file() => bail!(Argument, "it is a pipe or a device, not a regular file"),
        Ok(old) => Some(old),
        Err(error) if error.kind() == io::ErrorKind::NotFound => None,
        Err(error) => return Err(from_io(error)),
    };
    let replaced = follow_links(path).and_then(|path| {
        if old.is_some() {
            // A rename needs no permission on the file that it replaces, but a read-only one is meant to be kept.
            belay_os::check_writable(&path)?;
        }
        let temporary = TempFile::create(folder_of(&path), old.is_some(), true)?;
        temporary.write(old.as_ref(), write)?;
        temporary.persist(&path)
    });
    replaced.map_err(from_io)
}

/// The new file. Where the file system allows, it has no name until it is whole, so even a kill leaves nothing behind.
struct TempFile {
    file: File,
    path: PathBuf,
    is_named: bool,
}

impl TempFile {
    fn create(folder: &Path, is_private: bool, may_be_unnamed: bool) -> io::Result<Self> {
        let path = folder.join(belay_os::temporary_name());
        let mut options = File::options();
        options.write(true).mode(if is_private { 0o600 } else { 0o666 });
        if may_be_unnamed && let Some(file) = belay_os::create_nameless(&options, folder) {
            return Ok(Self { file, path, is_named: false });
        }
        Ok(Self { file: options.create_new(true).open(&path)?, path, is_named: true })
    }

    fn write(&self, old: Option<&Metadata>, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
        let mut out = BufWriter::with_capacity(256 << 10, &self.file);
        write(&mut out).and_then(|()| out.flush())?;
        if let Some(old) = old {
            // Only root may give a file away, and some file systems have neither owners nor modes.
            let _ = fchown(&self.file, Some(old.uid()), None);
            let _ = fchown(&self.file, None, Some(old.gid()));
            let _ = self.file.set_permissions(old.permissions());
        }
        self.file.sync_all()
    }

    fn persist(mut self, destination: &Path) -> io::Result<()> {
        if !self.is_named {
            belay_os::give_name(&self.file, &self.path)?;
            self.is_named = true;
        }
        fs::rename(&self.path, destination)?;
        self.is_named = false;
        // The new file is in place, so a folder that cannot be opened or synced is no reason to report a failure.
        let _ = File::open(folder_of(destination)).and_then(|folder| folder.sync_all());
        Ok(())
    }
}

impl Drop for TempFile {
    fn drop(&mut self) {
        if self.is_named {
            let _ = fs::remove_file(&self.path);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_named_temporary_file_is_persisted_or_removed() {
        let folder = std::env::temp_dir().join(format!("belay-atomic-{}", std::process::id()));
        fs::create_dir(&folder).unwrap();
        let (destination, files) = (folder.join("a.npy"), || fs::read_dir(&folder).unwrap().count());
        for (text, is_persisted) in [("old", true), ("new", false)] {
            let temporary = TempFile::create(&folder, false, false).unwrap();
            temporary.write(None, |out| out.write_all(text.as_bytes())).unwrap();
            assert!(temporary.path.exists());
            if is_persisted {
                temporary.persist(&destination).unwrap()
            } else {
                drop(temporary)
            }
            assert_eq!((files(), fs::read_to_string(&destination).unwrap()), (1, "old".into()));
        }
        fs::remove_dir_all(&folder).unwrap();
    }
}
