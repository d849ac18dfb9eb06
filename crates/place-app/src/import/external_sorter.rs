//! An external merge sort that buffers an import of any size until it is validated, then yields its rows by key.

use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Seek, Write};

use itertools::Itertools;
use place_domain::versioning::VersionedRecord;
use place_domain::{Record, RecordKey};
use place_ports::serialize_record;
use rayon::prelude::*;
use smallvec::SmallVec;

use super::duplicates::InputRow;
use super::input::InputFiles;

/// When the buffer reaches this size, it is written to a temporary file as one sorted run.
const MAX_RUN_BYTES: usize = 32 << 20;

/// The location of a row in the input.
#[derive(Clone, Copy, Default)]
pub struct RowOrigin {
    pub file_index: usize,
    /// Index among the file's accepted rows of the same source.
    pub row_index: usize,
    pub line: u64,
}

pub struct SerializedRow {
    pub key: RecordKey,
    pub json: String,
    pub origin: RowOrigin,
}

impl SerializedRow {
    pub fn new(record: Record) -> Self {
        Self { json: serialize_record(&record), key: record.key, origin: RowOrigin::default() }
    }

    /// Returns the record with the fields and the edition of its file.
    pub fn to_input_row(&self, input: &InputFiles) -> io::Result<InputRow> {
        let RowOrigin { file_index, row_index, line } = self.origin;
        let file = &input.files[file_index];
        let source_rows = &file.sources[&self.key.source];
        let layout_fields = source_rows.rows[row_index].layout_fields - file.summary.absent_fields;
        let content = VersionedRecord::new(serde_json::from_str(&self.json)?, layout_fields, source_rows.edition);
        Ok(InputRow { file_index, line, has_unique_id: !source_rows.may_share_ids, content })
    }
}

#[derive(Default)]
pub struct ExternalSorter {
    run: Vec<SerializedRow>,
    run_bytes: usize,
    files: Vec<File>,
}

type SortedRun = Box<dyn Iterator<Item = io::Result<SerializedRow>> + Send>;

impl ExternalSorter {
    pub fn push(&mut self, item: SerializedRow) -> io::Result<()> {
        self.run_bytes += item.json.capacity() + item.key.id.len() + size_of::<SerializedRow>();
        self.run.push(item);
        if self.run_bytes < MAX_RUN_BYTES {
            return Ok(());
        }
        let mut file = BufWriter::with_capacity(1 << 20, tempfile::tempfile()?);
        for SerializedRow { key, json, origin } in self.take_sorted_run() {
            for number in [origin.file_index as u64, origin.row_index as u64, origin.line] {
                file.write_all(&number.to_le_bytes())?;
            }
            for part in [key.source.get_name(), &key.id, &json] {
                file.write_all(&(part.len() as u32).to_le_bytes())?;
                file.write_all(part.as_bytes())?;
            }
        }
        let mut file = file.into_inner()?;
        file.rewind()?;
        self.files.push(file);
        Ok(())
    }

    fn take_sorted_run(&mut self) -> Vec<SerializedRow> {
        self.run_bytes = 0;
        self.run.par_sort_by(|a, b| a.key.cmp(&b.key));
        std::mem::take(&mut self.run)
    }

    /// Returns the rows grouped by key, in key order and then in input order.
    pub fn into_sorted_groups(mut self) -> impl Iterator<Item = io::Result<SmallVec<SerializedRow, 1>>> {
        let last_run: SortedRun = Box::new(self.take_sorted_run().into_iter().map(Ok));
        let runs = self.files.into_iter().map(read_run).chain([last_run]);
        // The run index breaks ties, so rows with equal keys stay in input order.
        let indexed_runs = runs.enumerate().map(|(number, run)| run.map(move |item| (item, number)));
        let merged = indexed_runs.kmerge_by(|(a, a_run_index), (b, b_run_index)| match (a, b) {
            (Ok(a), Ok(b)) => (&a.key, a_run_index) < (&b.key, b_run_index),
            _ => a.is_err(),
        });
        let mut items = merged.map(|(item, _)| item).peekable();
        std::iter::from_fn(move || {
            let mut group = match items.next()? {
                Ok(first) => SmallVec::from([first]),
                Err(error) => return Some(Err(error)),
            };
            while let Some(Ok(item)) = items.next_if(|item| item.as_ref().is_ok_and(|item| item.key == group[0].key)) {
                group.push(item);
            }
            Some(Ok(group))
        })
    }
}

fn read_run(file: File) -> SortedRun {
    let mut file = BufReader::with_capacity(1 << 16, file);
    let mut read_next_row = move || {
        if file.fill_buf()?.is_empty() {
            return Ok(None);
        }
        let mut numbers = [[0; 8]; 3];
        file.read_exact(numbers.as_flattened_mut())?;
        let [file_index, row_index, line] = numbers.map(u64::from_le_bytes);
        let origin = RowOrigin { file_index: file_index as usize, row_index: row_index as usize, line };
        let source = read_string(&mut file)?.parse().map_err(io::Error::other)?;
        Ok(Some(SerializedRow {
            key: RecordKey { source, id: read_string(&mut file)? },
            json: read_string(&mut file)?,
            origin,
        }))
    };
    Box::new(std::iter::from_fn(move || read_next_row().transpose()))
}

fn read_string(file: &mut impl Read) -> io::Result<String> {
    let mut length = [0; 4];
    file.read_exact(&mut length)?;
    let mut bytes = vec![0; u32::from_le_bytes(length) as usize];
    file.read_exact(&mut bytes)?;
    simdutf8::basic::from_utf8(&bytes).map(str::to_owned).map_err(io::Error::other)
}
