//! File import from the browser. Files are uploaded for the preview and again for the load, so no instance stores them.

use place_http::input::Query;
use place_http::{ApiError, ApiResult};
use std::convert::Infallible;

use actix_web::web::{Bytes, Data, Payload, ReqData};
use actix_web::{HttpRequest, HttpResponse, get, post};
use askama::Template;
use futures_util::stream;
use place_app::import::ImportOptions;
use place_formats::{Layout, ReadOptions};
use place_ports::{BoxError, LoadSummary};
use serde_json::json;
use tokio::runtime::Handle;
use tokio::sync::{Semaphore, watch};

use crate::context::PageContext;
use crate::formatting::format_count;
use crate::import_files::UploadedFiles;
use crate::import_reader::{FileReport, UploadReader};
use crate::notice::Notice;
use crate::page::Section;

/// Bounds the memory and temporary files of one instance.
static IMPORT_PERMITS: Semaphore = Semaphore::const_new(2);

#[derive(Template)]
#[template(path = "import.html")]
struct ImportPage<'a> {
    context: &'a PageContext,
}

#[derive(Template)]
#[template(path = "import_result.html")]
struct ImportResult<'a> {
    context: &'a PageContext,
    is_preview: bool,
    error_message: Option<String>,
    files: Vec<FileReport>,
    statistics: Vec<(String, String)>,
    rejections: Vec<String>,
}

#[get("/import")]
pub async fn get_import_page(notice: Option<Notice>, context: ReqData<PageContext>) -> ApiResult {
    context.render_page(
        notice,
        Section::Import,
        &context.translate_text("common.import"),
        &ImportPage { context: &context },
    )
}

/// Loads all files of the body, which [`UploadedFiles`] describes, as one load. Responds with JSON Lines: `{stage,
/// done, total}` for progress, and `{html}` at the end.
#[post("/import")]
pub async fn upload_files(
    request: HttpRequest,
    payload: Payload,
    context: ReqData<PageContext>,
    runtime: Data<Handle>,
) -> ApiResult {
    context.check_csrf_token(request.headers().get("x-form-token").and_then(|token| token.to_str().ok()))?;
    let permit = IMPORT_PERMITS.try_acquire().map_err(|_| ApiError::ServiceUnavailable)?;
    let query = Query::from_request(&request);
    let job = UploadJob {
        options: ImportOptions {
            complete: query.has_parameter("complete"),
            force: false,
            dry_run: !query.has_parameter("confirmed"),
        },
        read_options: parse_read_options(&query, &context),
        files: UploadedFiles::receive_body(payload).await?,
    };

    // Runs on the main runtime, so that the import does not block this worker and completes if the client disconnects.
    let (progress, lines) = watch::channel(String::new());
    runtime.spawn(async move {
        let (context, is_preview) = (&*context, job.options.dry_run);
        let result = match job.run_import(context, &progress).await {
            Ok((summary, files, rejections)) => ImportResult {
                context,
                is_preview,
                error_message: None,
                files,
                statistics: context.language.format_statistics(&summary),
                rejections,
            },
            Err(cause) => ImportResult {
                context,
                is_preview,
                error_message: Some(cause.to_string()),
                files: Vec::new(),
                statistics: Vec::new(),
                rejections: Vec::new(),
            },
        };
        progress.send_replace(json!({ "html": result.to_string() }).to_string());
        drop(permit);
    });
    let lines = stream::unfold(lines, async |mut lines| {
        lines.changed().await.ok()?;
        let line = Bytes::from(format!("{}\n", *lines.borrow_and_update()));
        Some((Ok::<_, Infallible>(line), lines))
    });
    Ok(HttpResponse::Ok()
        .content_type("application/x-ndjson")
        .insert_header(("x-accel-buffering", "no"))
        .streaming(lines))
}

fn parse_read_options(query: &Query, context: &PageContext) -> Result<ReadOptions, BoxError> {
    let options = ReadOptions {
        source: query.get_text("source").map(|name| name.trim().parse()).transpose()?,
        layout: query.get_text("mapping").map(Layout::from_toml).transpose()?,
        declared_sources: context.services.declared_sources.clone(),
        all_rows: context.services.all_rows || query.has_parameter("all_rows"),
    };
    Ok(options.with_own_source_declared())
}

struct UploadJob {
    options: ImportOptions,
    read_options: Result<ReadOptions, BoxError>,
    files: UploadedFiles,
}

impl UploadJob {
    /// Returns the summary, a report on each file, and the first rejected rows.
    async fn run_import(
        self,
        context: &PageContext,
        progress: &watch::Sender<String>,
    ) -> Result<(LoadSummary, Vec<FileReport>, Vec<String>), BoxError> {
        let Self { options, read_options, files } = self;
        let report_progress = |stage: &str, done: u64, total: u64| {
            progress.send_replace(json!({ "stage": stage, "done": done, "total": total }).to_string());
        };
        let mut reader = UploadReader {
            files,
            read_options: read_options?,
            progress: |done: u64, total: u64| report_progress(&context.translate_text("import.reading"), done, total),
            file_reports: Vec::new(),
        };

        let stage = if options.dry_run {
            context.translate_text("import.comparing")
        } else {
            context.translate_text("import.storing")
        };
        let report_rows = |done: u64, total: u64| report_progress(&stage, done, total);
        let store = context.services.store.clone();
        let import_report = place_app::import::import_files(store, options, &mut reader, report_rows, |_| ()).await?;
        Ok((import_report.summary, reader.file_reports, import_report.rejections))
    }
}
