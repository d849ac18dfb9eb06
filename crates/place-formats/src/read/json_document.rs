//! Reads JSON with a list of items at any depth inside an envelope, as in the responses of the public APIs.

use std::cell::RefCell;
use std::io::{BufReader, Read};

use serde::de::{DeserializeSeed, Deserializer, Error, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::Value;
use serde_json::value::RawValue;

use super::json_item::ItemSchema;
use super::size_limit::ReadCounter;
use super::{CHUNK_ROWS, ReadError, RowPipeline};

/// Returns whether `head` starts a JSON document, as opposed to a CSV file whose title is in brackets.
pub fn is_json_document(head: &str) -> bool {
    head.trim_start().get(1..).is_some_and(|rest| rest.trim_start().starts_with(['{', '"', ']', '}']))
}

pub fn read_document<T: Send>(text: impl Read, rows: &mut RowPipeline<'_, T>) -> Result<(), ReadError> {
    let counter = ReadCounter::default();
    let items = RefCell::new(ItemBuffer { rows, schema: None, chunk: Vec::new(), error: None, has_list: false });
    let mut json = serde_json::Deserializer::from_reader(counter.wrap_reader(BufReader::new(text)));
    let parse_result = EnvelopeVisitor { items: &items, counter: &counter, parent_key: None }
        .deserialize(&mut json)
        .and_then(|()| json.end());
    let mut items = items.into_inner();
    match (items.error.take(), parse_result) {
        (Some(error), _) => Err(error),
        (_, Err(error)) if error.is_eof() => Err(ReadError::InvalidFile(format!("the file is cut off: {error}"))),
        (_, Err(error)) => Err(ReadError::InvalidFile(format!("cannot parse the JSON: {error}"))),
        _ if !items.has_list => Err(ReadError::InvalidFile("the JSON holds no list of items".to_owned())),
        _ => {
            items.flush_chunk()?;
            if let Some(schema) = &items.schema {
                items.rows.summary.absent_fields = schema.find_absent_fields()?;
            }
            Ok(())
        }
    }
}

struct ItemBuffer<'r, 'a, T> {
    rows: &'r mut RowPipeline<'a, T>,
    schema: Option<ItemSchema<'a>>,
    chunk: Vec<(u64, Box<RawValue>)>,
    error: Option<ReadError>,
    has_list: bool,
}

impl<'a, T: Send> ItemBuffer<'_, 'a, T> {
    fn push_item(&mut self, line: u64, item: Box<RawValue>) -> Result<(), ReadError> {
        self.chunk.push((line, item));
        if self.chunk.len() == CHUNK_ROWS { self.flush_chunk() } else { Ok(()) }
    }

    fn flush_chunk(&mut self) -> Result<(), ReadError> {
        let chunk = std::mem::take(&mut self.chunk);
        if chunk.is_empty() {
            return Ok(());
        }
        let schema = match self.schema.take() {
            Some(schema) => schema,
            None => ItemSchema::infer_from_items(chunk.iter().map(|(_, item)| item.get()), self.rows.options)?,
        };
        let schema = &*self.schema.insert(schema);
        self.rows.process_chunk(&chunk, |item| schema.convert_item(item.get()))
    }
}

/// Descends through an envelope. `parent_key` is the object key of the current value.
struct EnvelopeVisitor<'w, 'r, 'a, T> {
    items: &'w RefCell<ItemBuffer<'r, 'a, T>>,
    counter: &'w ReadCounter,
    parent_key: Option<String>,
}

impl<T: Send> EnvelopeVisitor<'_, '_, '_, T> {
    fn has_parent_key(&self, keys: &[&str]) -> bool {
        self.parent_key.as_ref().is_some_and(|key| keys.iter().any(|expected| key.eq_ignore_ascii_case(expected)))
    }

    fn is_item_list(&self) -> bool {
        self.parent_key.is_none() || self.has_parent_key(&["item", "items", "data", "row", "rows", "records"])
    }

    fn accept_item<E: Error>(&self, item: Box<RawValue>) -> Result<(), E> {
        self.counter.start_row();
        let line = self.counter.get_line_number() - memchr::memchr_iter(b'\n', item.get().as_bytes()).count() as u64;
        let mut items = self.items.borrow_mut();
        items.has_list = true;
        items.error = items.push_item(line, item).err();
        if items.error.is_some() { Err(E::custom("refused")) } else { Ok(()) }
    }
}

impl<'de, T: Send> DeserializeSeed<'de> for EnvelopeVisitor<'_, '_, '_, T> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de, T: Send> Visitor<'de> for EnvelopeVisitor<'_, '_, '_, T> {
    type Value = ();

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("JSON")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        // A page with one item can have an object instead of a list.
        if self.has_parent_key(&["item"]) {
            let item: Value = serde::Deserialize::deserialize(serde::de::value::MapAccessDeserializer::new(map))?;
            return self.accept_item(serde_json::value::to_raw_value(&item).map_err(Error::custom)?);
        }
        while let Some(key) = map.next_key()? {
            map.next_value_seed(EnvelopeVisitor { parent_key: Some(key), ..self })?;
        }
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<(), A::Error> {
        if !self.is_item_list() {
            return IgnoredAny.visit_seq(list).map(drop);
        }
        self.items.borrow_mut().has_list = true;
        while let Some(item) = list.next_element()? {
            self.accept_item(item)?;
        }
        Ok(())
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<(), E> {
        if self.has_parent_key(&["resultCode", "returnReasonCode"]) && !["0000", "00", "03"].contains(&text) {
            return Err(E::custom(format!("the file is an API response with the error code {text:?}")));
        }
        if let Ok(number) = text.parse() {
            return self.visit_u64(number);
        }
        // An empty page has `"items": ""`.
        self.items.borrow_mut().has_list |= self.is_item_list();
        Ok(())
    }

    fn visit_u64<E: Error>(self, number: u64) -> Result<(), E> {
        if self.has_parent_key(&["totalCount", "list_total_count"]) {
            self.items.borrow_mut().rows.summary.total_row_count = Some(number);
        }
        Ok(())
    }

    fn visit_i64<E: Error>(self, _: i64) -> Result<(), E> {
        Ok(())
    }

    fn visit_f64<E: Error>(self, _: f64) -> Result<(), E> {
        Ok(())
    }

    fn visit_bool<E: Error>(self, _: bool) -> Result<(), E> {
        Ok(())
    }

    fn visit_unit<E: Error>(self) -> Result<(), E> {
        Ok(())
    }
}
