//! A page of a feed, in each of its formats.

use std::borrow::Cow;
use std::io::{self, Write};

use place_domain::{Place, PlaceId};
use quick_xml::Writer;
use quick_xml::escape::partial_escape;
use quick_xml::events::{BytesDecl, BytesText, Event};
use serde::Serialize;
use utoipa::ToSchema;

use crate::PlaceDetail;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FeedFormat {
    Json,
    Xml,
    Mysql,
}

impl FeedFormat {
    pub fn from_suffix(suffix: &str) -> Option<Self> {
        match suffix {
            "json" | "breeze2" => Some(Self::Json),
            "xml" => Some(Self::Xml),
            "mysql" => Some(Self::Mysql),
            _ => None,
        }
    }

    pub fn get_media_type(self) -> &'static str {
        match self {
            Self::Json => "application/json",
            Self::Xml => "application/xml; charset=utf-8",
            Self::Mysql => "text/plain; charset=utf-8",
        }
    }
}

#[derive(Serialize, ToSchema)]
pub struct FeedItem<'a> {
    sid: i64,
    /// `upsert` or `delete`.
    op: &'static str,
    #[schema(value_type = uuid::Uuid)]
    doc_id: PlaceId,
    document: Option<PlaceDetail<'a>>,
    /// For a `delete`, the place that the id was merged into.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<uuid::Uuid>)]
    successor: Option<PlaceId>,
}

impl<'a> FeedItem<'a> {
    pub fn new_upsert(sid: i64, doc_id: PlaceId, place: &'a Place) -> Self {
        Self { sid, op: "upsert", doc_id, document: Some(PlaceDetail::new(doc_id, place)), successor: None }
    }

    pub fn new_delete(sid: i64, doc_id: PlaceId, successor: PlaceId) -> Self {
        Self { sid, op: "delete", doc_id, document: None, successor: Some(successor) }
    }

    fn write_xml(&self, writer: &mut Writer<impl Write>) -> io::Result<()> {
        let (sid, doc_id) = (self.sid.to_string(), self.doc_id.to_string());
        let successor = self.successor.map(|successor| successor.to_string());
        writer
            .create_element("entry")
            .with_attributes([("sid", sid.as_str()), ("op", self.op), ("doc_id", doc_id.as_str())])
            .with_attributes(successor.as_deref().map(|successor| ("successor", successor)))
            .write_inner_content(|writer| {
                let Some(document) = &self.document else { return Ok(()) };
                for (column, cell) in PlaceDetail::get_column_names().into_iter().zip(document.to_cells()) {
                    if let Some(text) = cell {
                        write_text_element(writer, column, &text)?;
                    }
                }
                Ok(())
            })?;
        write_line_break(writer)
    }
}

#[derive(Serialize, ToSchema)]
pub struct FeedBody<'a> {
    pub data: Vec<FeedItem<'a>>,
    pub caught_up: bool,
    /// The same page on each host, or `[null]` at the end.
    pub next_urls: Vec<Option<String>>,
}

const ESTIMATED_ITEM_BYTES: usize = 1200;

impl FeedBody<'_> {
    pub fn encode_page(&self, format: FeedFormat) -> io::Result<Vec<u8>> {
        let mut out = Vec::with_capacity(ESTIMATED_ITEM_BYTES * (self.data.len() + 1));
        match format {
            FeedFormat::Json => serde_json::to_writer(&mut out, self)?,
            FeedFormat::Xml => self.write_xml(&mut Writer::new(&mut out))?,
            FeedFormat::Mysql => self.write_mysql(&mut out)?,
        }
        Ok(out)
    }

    fn write_xml(&self, writer: &mut Writer<impl Write>) -> io::Result<()> {
        writer.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
        write_line_break(writer)?;
        writer.create_element("feed").write_inner_content(|writer| {
            writer.create_element("data").write_inner_content(|writer| {
                write_line_break(writer)?;
                self.data.iter().try_for_each(|item| item.write_xml(writer))
            })?;
            write_text_element(writer, "caught_up", &self.caught_up.to_string())?;
            writer.create_element("next_urls").write_inner_content(|writer| {
                self.next_urls.iter().try_for_each(|url| match url {
                    Some(url) => write_text_element(writer, "url", url),
                    None => writer.create_element("url").write_empty().map(drop),
                })
            })?;
            Ok(())
        })?;
        write_line_break(writer)
    }

    fn write_mysql(&self, out: &mut Vec<u8>) -> io::Result<()> {
        let columns = PlaceDetail::get_column_names().join("`,`");
        let mut successors = serde_json::Map::new();
        for FeedItem { doc_id, document, successor, .. } in &self.data {
            let Some(document) = document else {
                successors.extend(successor.map(|successor| (doc_id.to_string(), successor.to_string().into())));
                writeln!(out, "DELETE FROM `places` WHERE `doc_id`='{doc_id}';")?;
                continue;
            };
            write!(out, "REPLACE INTO `places` (`doc_id`,`{columns}`) VALUES ('{doc_id}'")?;
            for cell in document.to_cells() {
                out.push(b',');
                match cell {
                    Some(text) => write_literal(out, &text),
                    None => out.extend(b"NULL"),
                }
            }
            out.extend(b");\n");
        }
        if !successors.is_empty() {
            writeln!(out, "-- successors: {}", serde_json::Value::from(successors))?;
        }
        writeln!(out, "-- caught_up: {}\n-- next_urls: {}", self.caught_up, serde_json::to_string(&self.next_urls)?)
    }
}

/// Writes the element `name` with `text`, without the characters that XML 1.0 forbids.
fn write_text_element(writer: &mut Writer<impl Write>, name: &str, text: &str) -> io::Result<()> {
    let is_forbidden =
        |c: char| matches!(c, '\0'..='\x08' | '\x0b' | '\x0c' | '\x0e'..='\x1f' | '\u{fffe}' | '\u{ffff}');
    let text =
        if text.contains(is_forbidden) { Cow::Owned(text.replace(is_forbidden, "")) } else { Cow::Borrowed(text) };
    // `BytesText::new` would also escape quotes.
    writer.create_element(name).write_text_content(BytesText::from_escaped(partial_escape(text)))?;
    Ok(())
}

fn write_line_break(writer: &mut Writer<impl Write>) -> io::Result<()> {
    writer.write_event(Event::Text(BytesText::from_escaped("\n")))
}

fn write_literal(out: &mut Vec<u8>, text: &str) {
    out.push(b'\'');
    for byte in text.bytes() {
        match byte {
            b'\'' | b'\\' => out.extend([b'\\', byte]),
            b'\n' => out.extend(b"\\n"),
            b'\r' => out.extend(b"\\r"),
            0 => out.extend(b"\\0"),
            0x1a => out.extend(b"\\Z"),
            _ => out.push(byte),
        }
    }
    out.push(b'\'');
}
