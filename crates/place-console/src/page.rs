//! The layout of every page, and the error page.

use std::fmt::Display;

use actix_web::http::header::ContentType;
use actix_web::{HttpResponse, HttpResponseBuilder};
use askama::Template;
use place_http::{ApiError, ApiResult};

use crate::context::PageContext;
use crate::notice::Notice;

#[derive(Clone, Copy, PartialEq)]
pub enum Section {
    None,
    Overview,
    Find,
    Review,
    Pending,
    Import,
}

#[derive(Template)]
#[template(path = "frame.html")]
struct PageLayout<'a> {
    context: &'a PageContext,
    title: &'a str,
    /// Each navigation link's path, its label, and whether it is the current section.
    links: [(&'a str, String, bool); 5],
    has_map: bool,
    notice: Option<Notice>,
    content: &'a dyn Display,
}

#[derive(Template)]
#[template(path = "error.html")]
struct ErrorPage<'a> {
    context: &'a PageContext,
    title: &'a str,
    message: String,
}

impl PageContext {
    pub fn render_page(
        &self,
        notice: Option<Notice>,
        section: Section,
        title: &str,
        content: &dyn Display,
    ) -> ApiResult {
        self.render_page_with_builder(HttpResponse::Ok(), section, title, notice, content)
    }

    pub fn render_page_with_builder(
        &self,
        mut builder: HttpResponseBuilder,
        section: Section,
        title: &str,
        notice: Option<Notice>,
        content: &dyn Display,
    ) -> ApiResult {
        let links = [
            ("/console", self.translate_text("common.overview"), Section::Overview),
            ("/console/find", self.translate_text("common.find"), Section::Find),
            ("/console/review", self.translate_text("common.review"), Section::Review),
            ("/console/pending", self.translate_text("layout.pending"), Section::Pending),
            ("/console/import", self.translate_text("common.import"), Section::Import),
        ];
        let links = links.map(|(path, label, link_section)| (path, label, link_section == section));
        let has_map = matches!(section, Section::Find | Section::Review);
        let html = PageLayout { context: self, title, links, has_map, notice, content }.render();
        Ok(builder
            .insert_header(ContentType::html())
            .body(html.map_err(|error| ApiError::InternalError.log_cause(error))?))
    }

    pub fn render_error_page(&self, error: &ApiError) -> ApiResult {
        let title = match actix_web::ResponseError::status_code(error).as_u16() {
            401 | 403 => self.translate_text("error_page.no_access"),
            404 => self.translate_text("error_page.not_found"),
            409 => self.translate_text("error_page.conflict"),
            _ => self.translate_text("error_page.failure"),
        };
        let content = ErrorPage { context: self, title: &title, message: self.language.format_error(error) };
        self.render_page_with_builder(error.create_response_builder(), Section::None, &title, None, &content)
    }
}
