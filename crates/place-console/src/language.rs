//! Language negotiation, and lookup in the message catalogues of `locales/`.

use actix_web::HttpRequest;
use actix_web::http::header::{AcceptLanguage, Header};
use rust_i18n::t;

#[derive(Clone, Copy, PartialEq)]
pub enum Language {
    English,
    Korean,
}

impl Language {
    pub fn from_request(request: &HttpRequest) -> Self {
        let accepted_tags = AcceptLanguage::parse(request).map(|header| header.ranked()).unwrap_or_default();
        let mut supported_languages = accepted_tags.iter().filter_map(|tag| match tag.item()?.primary_language() {
            "ko" => Some(Self::Korean),
            "en" => Some(Self::English),
            _ => None,
        });
        supported_languages.next().unwrap_or(Self::English)
    }

    /// Returns the BCP 47 language tag, which is also the name of the catalogue.
    pub fn get_tag(self) -> &'static str {
        match self {
            Self::English => "en",
            Self::Korean => "ko",
        }
    }

    /// Returns the message for `key` as unescaped text, or `key` itself if the catalogue lacks it.
    pub fn translate_text(self, key: &str) -> String {
        t!(key, locale = self.get_tag()).into_owned()
    }

    /// Returns the message for `code` in the catalogue's `table`, or `None` if there is none.
    pub fn find_message(self, table: &str, code: &str) -> Option<String> {
        let key = format!("{table}.{code}");
        Some(self.translate_text(&key)).filter(|message| *message != key)
    }

    /// Returns the message for `code` in the catalogue's `table`, or `code` itself if there is none.
    pub fn translate_code(self, table: &str, code: &str) -> String {
        self.find_message(table, code).unwrap_or_else(|| code.to_owned())
    }
}

#[cfg(test)]
mod tests;
