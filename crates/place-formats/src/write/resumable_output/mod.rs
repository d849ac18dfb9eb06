//! The collector's output, and the state file from which it resumes.

mod output_file;

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::error_context::{add_context, add_write_context};
use output_file::OutputFile;

/// Saving the state syncs to disk, so a full copy saves at this interval instead of after each page.
const STATE_SAVE_INTERVAL: Duration = Duration::from_millis(500);

#[derive(Clone, PartialEq, Deserialize, Serialize)]
struct SavedState<P> {
    #[serde(flatten)]
    position: P,
    /// The length of the output up to `position`. On resuming, the output is truncated to this length.
    bytes: u64,
    #[serde(default)]
    phase: Phase,
}

/// The file that `position` and `bytes` of a [`SavedState`] refer to.
#[derive(Clone, Copy, Default, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
enum Phase {
    /// The output.
    #[default]
    Appending,
    /// The replacement, which is incomplete.
    Replacing,
    /// The replacement, which is complete and may have been renamed to the output already.
    Renaming,
}

/// An append-only output that resumes after a crash with no line lost or repeated. `P` is the position in the input,
/// which must serialize as a map.
pub struct ResumableOutput<P> {
    /// `None` for standard output.
    output: Option<OutputFile>,
    phase: Phase,
    state_path: Option<PathBuf>,
    byte_count: u64,
    saved_state: Option<SavedState<P>>,
    saved_at: Instant,
}

impl<P: Clone + PartialEq + DeserializeOwned + Serialize> ResumableOutput<P> {
    /// Opens the output and the state file. Returns the output and the saved position to resume from, if any.
    pub fn open(out: Option<&Path>, state: Option<&Path>) -> io::Result<(Self, Option<P>)> {
        let state_path = state.map(Path::to_owned).or(out.map(|out| out.with_added_extension("state")));
        let mut output = out.map(OutputFile::open).transpose()?;
        let saved_state = state_path.as_deref().filter(|path| path.exists()).map(read_state::<P>).transpose()?;
        let (bytes, phase) = saved_state.as_ref().map(|state| (state.bytes, state.phase)).unwrap_or_default();
        if let Some(output) = &mut output {
            match phase {
                Phase::Replacing => output.open_replacement()?,
                Phase::Renaming if output.get_replacement_path().exists() => {
                    output.open_replacement()?;
                    output.commit_replacement()?;
                }
                Phase::Renaming | Phase::Appending => {}
            }
            let (file, path) = (output.get_active_file(), output.get_active_path());
            let (length, out) = (file.metadata()?.len(), path.display());
            if saved_state.is_none() && length > 0 {
                return Err(io::Error::other(format!("{out} is not empty and has no state file; move it away first")));
            }
            if length < bytes {
                let message = format!("{out} is shorter than its state file says; delete both to make a new copy");
                return Err(io::Error::other(message));
            }
            file.set_len(bytes)?;
        }
        let phase = if phase == Phase::Renaming { Phase::Appending } else { phase };
        let position = saved_state.as_ref().map(|state| state.position.clone());
        Ok((Self { output, phase, state_path, byte_count: bytes, saved_state, saved_at: Instant::now() }, position))
    }

    /// Appends `lines` to the active output. `next` is the position after them.
    pub fn append_lines(&mut self, lines: &[u8], next: &P) -> io::Result<()> {
        match self.get_active_file() {
            Some(mut file) => file.write_all(lines)?,
            None => io::stdout().write_all(lines)?,
        }
        self.byte_count += lines.len() as u64;
        if self.saved_at.elapsed() >= STATE_SAVE_INTERVAL { self.save_state(next) } else { Ok(()) }
    }

    /// Saves `position` to the state file. Syncs the output first, so that the state is never ahead of the output.
    pub fn save_state(&mut self, position: &P) -> io::Result<()> {
        let state = SavedState { position: position.clone(), bytes: self.byte_count, phase: self.phase };
        let Some(path) = self.state_path.as_ref().filter(|_| self.saved_state.as_ref() != Some(&state)) else {
            return Ok(());
        };
        let write = || {
            self.get_active_file().map_or_else(|| io::stdout().flush(), File::sync_data)?;
            let staged_path = path.with_added_extension("new");
            let mut staged = File::create(&staged_path)?;
            staged.write_all(&serde_json::to_vec(&state)?)?;
            staged.sync_data()?;
            fs::rename(staged_path, path)
        };
        write().map_err(|error| add_write_context(error, path))?;
        (self.saved_state, self.saved_at) = (Some(state), Instant::now());
        Ok(())
    }

    /// Appends to an empty replacement from `start` on. The output is not touched until the replacement is finished.
    pub fn start_replacement(&mut self, start: &P) -> io::Result<()> {
        self.output.as_mut().map_or(Ok(()), OutputFile::open_replacement)?;
        (self.phase, self.byte_count) = (Phase::Replacing, 0);
        // Saved before the truncation, so that the state never counts more bytes than the file has.
        self.save_state(start)?;
        self.get_active_file().map_or(Ok(()), |file| file.set_len(0))
    }

    /// Returns false for standard output.
    pub fn is_file(&self) -> bool {
        self.output.is_some()
    }

    pub fn is_replacing(&self) -> bool {
        self.phase == Phase::Replacing
    }

    /// Renames the replacement, which is complete up to `position`, to the output.
    pub fn finish_replacement(&mut self, position: &P) -> io::Result<()> {
        self.phase = Phase::Renaming;
        self.save_state(position)?;
        self.output.as_mut().map_or(Ok(()), OutputFile::commit_replacement)?;
        self.phase = Phase::Appending;
        self.save_state(position)
    }

    fn get_active_file(&self) -> Option<&File> {
        self.output.as_ref().map(OutputFile::get_active_file)
    }
}

fn read_state<P: DeserializeOwned>(path: &Path) -> io::Result<SavedState<P>> {
    let state = fs::read(path).and_then(|json| Ok(serde_json::from_slice(&json)?));
    state.map_err(|error| add_context(error, format!("{} is not a collector's state file", path.display())))
}
