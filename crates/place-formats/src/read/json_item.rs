//! Converts the items of a JSON list to records, using the layout detected from their keys.

use std::borrow::Cow;
use std::sync::OnceLock;

use place_domain::RecordKey;
use place_domain::versioning::RecordFields;
use rustc_hash::FxHashMap;
use serde::Deserialize;
use serde::de::{DeserializeSeed, Deserializer, Error, IgnoredAny, MapAccess, SeqAccess, Visitor};

use super::binding::Binding;
use super::cells::convert_row;
use super::layout::{format_unknown_header_error, normalize_header};
use super::{ReadError, ReadOptions, RowError, RowResult, json_lines};

/// Number of items whose keys are used to detect the layout.
const SAMPLE_ITEM_COUNT: usize = 20;

pub enum ItemSchema<'a> {
    BulkItems(&'a ReadOptions),
    Mapped {
        binding: Box<Binding<'a>>,
        /// The index in `keys` of each sampled or normalized key, so that most lookups skip normalization.
        key_indexes: FxHashMap<String, usize>,
        /// The header of `binding`, each key with a flag that is set once an item has it.
        keys: Vec<(String, OnceLock<()>)>,
    },
}

impl<'a> ItemSchema<'a> {
    pub fn infer_from_items<'i>(
        items: impl Iterator<Item = &'i str>,
        options: &'a ReadOptions,
    ) -> Result<Self, ReadError> {
        let mut names: Vec<String> = Vec::new();
        for item in items.take(SAMPLE_ITEM_COUNT) {
            // An item that is not an object is rejected later, with its line number.
            drop(flatten_item(item, &mut |name, _| {
                if !names.iter().any(|known| known == name) {
                    names.push(name.to_owned());
                }
            }));
        }
        if names.iter().any(|name| name == "sourceId") {
            return Ok(Self::BulkItems(options));
        }
        let build_header_error =
            || ReadError::InvalidFile(format_unknown_header_error(&names, options.layout.as_ref()));
        let (binding, keys) = Binding::detect_layout(&names, options).ok_or_else(build_header_error)?.bind_all_names();
        let position = |name: &str| keys.iter().position(|key| *key == normalize_header(name)).unwrap_or(usize::MAX);
        let key_indexes = names.iter().chain(&keys).map(|name| (name.clone(), position(name))).collect();
        Ok(Self::Mapped {
            binding: Box::new(binding),
            key_indexes,
            keys: keys.into_iter().map(|key| (key, OnceLock::new())).collect(),
        })
    }

    /// Returns the fields for which no item so far had a key, or fails if the user's mapping names such a key.
    pub fn find_absent_fields(&self) -> Result<RecordFields, ReadError> {
        let Self::Mapped { binding, keys, .. } = self else { return Ok(RecordFields::empty()) };
        let found_keys: Vec<String> =
            keys.iter().filter(|(_, is_found)| is_found.get().is_some()).map(|(key, _)| key.clone()).collect();
        let found = Binding::new(binding.layout, &found_keys, binding.options);
        match found.find_missing_user_column() {
            Some(names) => {
                Err(ReadError::InvalidFile(format!("the mapping names the key {names:?}, but no item has it")))
            }
            None => Ok(binding.fields - found.fields),
        }
    }

    pub fn convert_item(&self, item: &str) -> RowResult {
        let (binding, key_indexes, keys) = match self {
            Self::BulkItems(options) => return json_lines::parse_line(item.as_bytes(), &options.declared_sources),
            Self::Mapped { binding, key_indexes, keys } => (binding, key_indexes, keys),
        };
        let (mut cells, mut list_key) = (vec![Cow::Borrowed(""); keys.len()], None);
        flatten_item(item, &mut |name, text| {
            let position = key_indexes.get(name).or_else(|| key_indexes.get(&normalize_header(name)));
            let Some(index) = position.copied().filter(|index| *index < keys.len()) else { return };
            keys[index].1.get_or_init(|| ());
            match text {
                Some(text) if cells[index].trim().is_empty() => cells[index] = text,
                Some(_) => {}
                None => list_key = Some(name.to_owned()),
            }
        })?;
        // A document can have all its items on one line, so messages also name the id.
        let append_id = |message: &mut String, key: &RecordKey| message.push_str(&format!(" (id {:?})", key.id));
        let mut row = convert_row(binding, |cell_index| &cells[cell_index]).map_err(|mut error| {
            if let RowError::InvalidRow(cause, Some(key)) = &mut error {
                append_id(cause, key);
            }
            error
        })?;
        if let Some(key) = list_key {
            row.layout_fields &= RecordFields::LISTING;
            row.warnings.push(format!("{key} is a list where one value is expected"));
        }
        if let Some(key) = row.content.get_key() {
            row.warnings.iter_mut().for_each(|warning| append_id(warning, key));
        }
        Ok(row)
    }
}

/// Receives a key and its value, which is `None` for a list that is not empty.
type ValueCallback<'v, 'de> = &'v mut dyn FnMut(&str, Option<Cow<'de, str>>);

/// Visits the values of an item and of the parts nested in it.
fn flatten_item<'de>(item: &'de str, visit: ValueCallback<'_, 'de>) -> Result<(), String> {
    let parse_result = serde_json::Deserializer::from_str(item).deserialize_map(FlattenVisitor { name: "", visit });
    parse_result.map_err(|_| "the item is not a JSON object".to_owned())
}

struct FlattenVisitor<'v, 'de> {
    name: &'v str,
    visit: ValueCallback<'v, 'de>,
}

#[derive(Deserialize)]
struct ObjectKey<'a>(#[serde(borrow)] Cow<'a, str>);

impl<'de> FlattenVisitor<'_, 'de> {
    fn emit_value<E>(self, text: impl Into<Cow<'de, str>>) -> Result<(), E> {
        (self.visit)(self.name, Some(text.into()));
        Ok(())
    }
}

impl<'de> DeserializeSeed<'de> for FlattenVisitor<'_, 'de> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for FlattenVisitor<'_, 'de> {
    type Value = ();

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        while let Some(ObjectKey(name)) = map.next_key()? {
            map.next_value_seed(FlattenVisitor { name: &name, visit: &mut *self.visit })?;
        }
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<(), A::Error> {
        if list.next_element::<IgnoredAny>()?.is_none() {
            return self.emit_value("");
        }
        (self.visit)(self.name, None);
        IgnoredAny.visit_seq(list).map(drop)
    }

    fn visit_borrowed_str<E: Error>(self, text: &'de str) -> Result<(), E> {
        self.emit_value(text)
    }

    fn visit_unit<E: Error>(self) -> Result<(), E> {
        self.emit_value("")
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<(), E> {
        self.emit_value(text.to_owned())
    }

    fn visit_u64<E: Error>(self, number: u64) -> Result<(), E> {
        self.emit_value(number.to_string())
    }

    fn visit_i64<E: Error>(self, number: i64) -> Result<(), E> {
        self.emit_value(number.to_string())
    }

    fn visit_f64<E: Error>(self, number: f64) -> Result<(), E> {
        self.emit_value(number.to_string())
    }

    fn visit_bool<E: Error>(self, flag: bool) -> Result<(), E> {
        self.emit_value(flag.to_string())
    }
}
