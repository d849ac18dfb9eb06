//! An output file that replaces the file at its path only once it is complete.

use std::fs::{File, Metadata};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use super::error_context::add_write_context;

/// The same limit as in Linux.
const MAX_SYMLINK_DEPTH: usize = 40;

/// Dropping it without [`AtomicFile::commit_file`] leaves a regular file at its path unchanged.
pub enum AtomicFile {
    /// A temporary file that is renamed to the path on commit.
    Staged(NamedTempFile, PathBuf),
    /// A pipe, a device or an open file descriptor, which a rename would replace.
    Direct(Box<dyn Write + Send>),
}

impl AtomicFile {
    pub fn open(path: &Path) -> io::Result<Self> {
        Self::open_path(path).map_err(|error| add_write_context(error, path))
    }

    pub fn open_stdout() -> Self {
        Self::Direct(Box::new(io::stdout()))
    }

    pub fn commit_file(self) -> io::Result<()> {
        let Self::Staged(file, path) = self else { return Ok(()) };
        file.persist(&path).map(drop).map_err(|error| add_write_context(io::Error::other(error), &path))
    }

    /// Stages the output beside the file that `path` resolves to, so that a symbolic link stays one.
    fn open_path(path: &Path) -> io::Result<Self> {
        // The operating system follows the links here, and so applies its restrictions on them.
        let old_metadata = match path.metadata() {
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            result => Some(result?),
        };
        let target = resolve_symlinks(path)?;
        // A second descriptor would have an offset of its own, so the summary would overwrite the output.
        if is_file_descriptor(&target) && target.ends_with("fd/1") {
            return Ok(Self::open_stdout());
        }
        if is_file_descriptor(&target) || old_metadata.as_ref().is_some_and(|metadata| !metadata.is_file()) {
            return Ok(Self::Direct(Box::new(File::options().append(true).open(path)?)));
        }
        let directory = target.parent().unwrap_or(Path::new("."));
        let mut builder = tempfile::Builder::new();
        builder.prefix(".place-");
        let staged = match old_metadata {
            Some(metadata) => {
                // Only its owner can open this file until it has the old file's permissions.
                let staged = builder.tempfile_in(directory)?;
                copy_permissions(&metadata, staged.as_file())?;
                staged
            }
            None => builder.make_in(directory, |path| File::create_new(path))?,
        };
        Ok(Self::Staged(staged, target))
    }

    fn get_writer(&mut self) -> &mut dyn Write {
        match self {
            Self::Staged(file, _) => file,
            Self::Direct(writer) => writer,
        }
    }
}

impl Write for AtomicFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.get_writer().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.get_writer().flush()
    }
}

/// Resolves `path` like [`Path::canonicalize`], but the file need not exist, and a file descriptor path is not
/// followed.
pub fn resolve_symlinks(path: &Path) -> io::Result<PathBuf> {
    let mut current = std::path::absolute(path)?;
    for _ in 0..=MAX_SYMLINK_DEPTH {
        let Some((directory, file_name)) = current.parent().zip(current.file_name()) else { return Ok(current) };
        let directory = directory.canonicalize()?;
        let resolved = directory.join(file_name);
        if is_file_descriptor(&resolved) || !resolved.is_symlink() {
            return Ok(resolved);
        }
        current = directory.join(resolved.read_link()?);
    }
    Err(io::Error::other(format!("path has more than {MAX_SYMLINK_DEPTH} levels of symbolic links")))
}

/// Returns whether `path` names a file descriptor, as the target of `/dev/stdout` does. The process that opened the
/// descriptor would not see a replaced file.
fn is_file_descriptor(path: &Path) -> bool {
    path.starts_with("/proc") || path.starts_with("/dev/fd")
}

/// Gives `file` the mode in `old_metadata`, and its owner and group as far as this user may set them.
#[cfg(unix)]
fn copy_permissions(old_metadata: &Metadata, file: &File) -> io::Result<()> {
    use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};

    let (owner, group) = (Some(old_metadata.uid()), Some(old_metadata.gid()));
    // Only root may change the owner. A failure to change the group is handled below.
    drop(fchown(file, owner, group).or_else(|_| fchown(file, None, group)));
    let new_metadata = file.metadata()?;
    // Another group must not get the old group's permissions, only those of all other users.
    let old_mode = old_metadata.mode() & 0o777;
    let has_same_group = new_metadata.gid() == old_metadata.gid();
    let mode = if has_same_group { old_mode } else { (old_mode & 0o707) | ((old_mode & 0o007) << 3) };
    // File systems with one fixed mode refuse the call.
    if new_metadata.mode() & 0o777 == mode { Ok(()) } else { file.set_permissions(PermissionsExt::from_mode(mode)) }
}

#[cfg(not(unix))]
fn copy_permissions(old_metadata: &Metadata, file: &File) -> io::Result<()> {
    file.set_permissions(old_metadata.permissions())
}
