//! The output file, and the replacement file that receives a new copy while the output keeps the old one.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use crate::write::error_context::{add_context, add_write_context};

pub struct OutputFile {
    /// With symbolic links resolved, so that the replacement overwrites their target.
    path: PathBuf,
    file: File,
    replacement: Option<File>,
}

impl OutputFile {
    pub fn open(path: &Path) -> io::Result<Self> {
        let file = open_exclusive(path)?;
        Ok(Self { path: path.canonicalize()?, file, replacement: None })
    }

    /// Returns the file that entries are appended to.
    pub fn get_active_file(&self) -> &File {
        self.replacement.as_ref().unwrap_or(&self.file)
    }

    pub fn get_active_path(&self) -> PathBuf {
        if self.replacement.is_some() { self.get_replacement_path() } else { self.path.clone() }
    }

    pub fn get_replacement_path(&self) -> PathBuf {
        self.path.with_added_extension("partial")
    }

    /// Makes the replacement the active file, with the output's permissions. Its content is kept.
    pub fn open_replacement(&mut self) -> io::Result<()> {
        if self.replacement.is_none() {
            let replacement = open_exclusive(&self.get_replacement_path())?;
            replacement.set_permissions(self.file.metadata()?.permissions())?;
            self.replacement = Some(replacement);
        }
        Ok(())
    }

    /// Renames the replacement, if one is open, to the output's path.
    pub fn commit_replacement(&mut self) -> io::Result<()> {
        let Some(replacement) = self.replacement.take() else { return Ok(()) };
        fs::rename(self.get_replacement_path(), &self.path)
            .map_err(|error| add_context(error, format!("cannot replace {}", self.path.display())))?;
        self.file = replacement;
        // The rename must be durable before the state file says that it is done.
        if let Some(directory) = self.path.parent().filter(|_| cfg!(unix)) {
            File::open(directory)?.sync_all()?;
        }
        Ok(())
    }
}

fn open_exclusive(path: &Path) -> io::Result<File> {
    let file = File::options().create(true).append(true).open(path).map_err(|error| add_write_context(error, path))?;
    file.try_lock().map_err(|error| {
        add_context(io::Error::other(error), format!("another collector is writing {}", path.display()))
    })?;
    Ok(file)
}
