//! The places, links and review files of one export. Each is replaced atomically.

use std::io;
use std::path::{Path, PathBuf};

use place_domain::{Group, Resolution, place_merger};

use super::atomic_file::{AtomicFile, resolve_symlinks};
use super::error_context::add_write_context;
use super::{ExportWriter, LinkRow, PlaceFormat, ReviewRow};

/// The path of each requested file.
#[derive(Clone, Copy)]
pub struct ExportPaths<'a> {
    pub places: Option<&'a Path>,
    pub links: Option<&'a Path>,
    pub review: Option<&'a Path>,
}

impl ExportPaths<'_> {
    pub fn is_empty(self) -> bool {
        self.places.is_none() && self.links.is_none() && self.review.is_none()
    }

    /// Fails if a path refers to the same file as one of `input_paths` or another path.
    fn check_distinct(self, input_paths: &[PathBuf]) -> io::Result<()> {
        let mut used_paths: Vec<PathBuf> = input_paths.iter().filter_map(|path| path.canonicalize().ok()).collect();
        for path in [self.places, self.links, self.review].into_iter().flatten() {
            let resolved_path = path.canonicalize().or_else(|_| resolve_symlinks(path));
            let resolved_path = resolved_path.map_err(|error| add_write_context(error, path))?;
            if used_paths.contains(&resolved_path) {
                return Err(io::Error::other(format!("{} is named twice, and would be overwritten", path.display())));
            }
            used_paths.push(resolved_path);
        }
        Ok(())
    }
}

/// The writer of each requested file.
pub struct ExportFiles {
    pub places: Option<ExportWriter<AtomicFile>>,
    pub links: Option<ExportWriter<AtomicFile>>,
    pub review: Option<ExportWriter<AtomicFile>>,
}

impl ExportFiles {
    /// Opens the files in `paths`. Fails if a path is not writable, or would overwrite one of `input_paths` or another
    /// output.
    pub fn open(paths: ExportPaths<'_>, input_paths: &[PathBuf]) -> io::Result<Self> {
        paths.check_distinct(input_paths)?;
        Ok(Self {
            places: paths.places.map(open_places_file).transpose()?,
            links: paths.links.map(|path| AtomicFile::open(path).and_then(ExportWriter::start_links)).transpose()?,
            review: paths.review.map(|path| AtomicFile::open(path).and_then(ExportWriter::start_review)).transpose()?,
        })
    }

    /// Writes only the places, as JSON Lines to standard output.
    pub fn open_stdout() -> io::Result<Self> {
        let places = ExportWriter::start_places(AtomicFile::open_stdout(), PlaceFormat::JsonLines)?;
        Ok(Self { places: Some(places), links: None, review: None })
    }

    /// Writes `resolution` to each requested file. Its groups are merged into places on all cores.
    pub fn write_resolution(&mut self, resolution: &Resolution) -> io::Result<()> {
        if let Some(places) = &mut self.places {
            places.write_places(&resolution.groups, |group| {
                Some((group.get_live_id()?, place_merger::merge(group, None)?.place))
            })?;
        }
        if let Some(links) = &mut self.links {
            links.write_links(&resolution.groups, build_link_rows)?;
        }
        if let Some(review) = &mut self.review {
            review.write_review(&resolution.review_pairs, |pair| ReviewRow {
                records: pair.records.map(|record| &record.key),
                places: pair.group_indexes.map(|index| resolution.groups[index].get_live_id()),
                names: pair.records.map(|record| record.name.as_str()),
                reason: &pair.reason,
            })?;
        }
        Ok(())
    }

    pub fn commit_files(self) -> io::Result<()> {
        // Every write can fail, so all outputs are complete before the first one replaces a file.
        let writers = [self.places, self.links, self.review].into_iter().flatten();
        let files = writers.map(ExportWriter::finish_file).collect::<io::Result<Vec<_>>>()?;
        files.into_iter().try_for_each(AtomicFile::commit_file)
    }
}

fn open_places_file(path: &Path) -> io::Result<ExportWriter<AtomicFile>> {
    let format =
        PlaceFormat::from_path(path).ok_or_else(|| io::Error::other("--out must end in .geojson, .csv or .jsonl"))?;
    ExportWriter::start_places(AtomicFile::open(path)?, format)
}

fn build_link_rows<'a>(group: &'a Group) -> impl Iterator<Item = LinkRow<'a>> {
    let place = group.get_live_id().map(|id| (id, place_merger::derive_status(group)));
    group.members.iter().map(move |member| LinkRow {
        key: member.entry.get_key(),
        name: &member.entry.get_record().name,
        place,
        link: member.link.as_deref(),
        is_closed: member.entry.get_record().is_closed(),
    })
}
