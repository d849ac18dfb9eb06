//! Receives the files of one upload into a temporary file.

use place_http::{ApiError, ApiResult, input};
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::time::Duration;

use actix_web::web::Payload;
use futures_util::StreamExt;
use serde::Deserialize;

const MAX_UPLOAD_BYTES: u64 = 2 << 30;
const MAX_MANIFEST_BYTES: u64 = 1 << 20;
const UPLOAD_IDLE_TIMEOUT: Duration = Duration::from_secs(60);

/// A request body of one manifest line, the JSON array `[{"name", "size"}]`, and then each file's bytes in that order.
pub struct UploadedFiles {
    pub body: File,
    pub entries: Vec<ManifestEntry>,
}

#[derive(Deserialize)]
pub struct ManifestEntry {
    pub name: String,
    size: u64,
    /// The position of the file's first byte in the body.
    #[serde(skip)]
    offset: u64,
}

impl UploadedFiles {
    /// Stores `payload` and parses its manifest. Rejects a body that has no file, or whose length differs from the sum
    /// of the manifest's sizes.
    pub async fn receive_body(payload: Payload) -> ApiResult<Self> {
        let (body, body_size) = write_temporary_file(payload).await?;
        let mut manifest = Vec::new();
        let mut reader = BufReader::new((&body).take(MAX_MANIFEST_BYTES));
        reader.read_until(b'\n', &mut manifest).map_err(|error| ApiError::InternalError.log_cause(error))?;

        let mut entries: Vec<ManifestEntry> = input::parse_json(&manifest)?;
        let mut offset = manifest.len() as u64;
        for entry in &mut entries {
            entry.name = entry.name.replace(char::is_control, "?");
            entry.offset = offset;
            offset = offset.saturating_add(entry.size);
        }
        if entries.is_empty() || offset != body_size {
            return Err(ApiError::unreadable_body());
        }
        Ok(Self { body, entries })
    }

    /// Returns a reader of the bytes of `entry`. All readers share one file position, so use one at a time.
    pub fn open_entry(&self, entry: &ManifestEntry) -> io::Result<io::Take<&File>> {
        let mut body = &self.body;
        body.seek(SeekFrom::Start(entry.offset))?;
        Ok(body.take(entry.size))
    }
}

/// Writes `payload` to a temporary file. Returns the rewound file and its size in bytes.
async fn write_temporary_file(mut payload: Payload) -> ApiResult<(File, u64)> {
    let to_internal_error = |error| ApiError::InternalError.log_cause(error);
    let (mut file, mut size) = (tempfile::tempfile().map_err(to_internal_error)?, 0);
    while let Some(chunk) =
        tokio::time::timeout(UPLOAD_IDLE_TIMEOUT, payload.next()).await.map_err(|_| ApiError::unreadable_body())?
    {
        let chunk = chunk.map_err(|_| ApiError::unreadable_body())?;
        size += chunk.len() as u64;
        if size > MAX_UPLOAD_BYTES {
            return Err(ApiError::PayloadTooLarge);
        }
        file.write_all(&chunk).map_err(to_internal_error)?;
    }
    file.rewind().map(|()| (file, size)).map_err(to_internal_error)
}
