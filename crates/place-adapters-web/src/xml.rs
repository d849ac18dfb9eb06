//! Reads the XML error bodies of APIs that otherwise respond with JSON.

use quick_xml::Reader;
use quick_xml::events::Event;
use quick_xml::name::QName;

/// Returns the trimmed content of the first element `name` in `body`, which need not be well-formed.
pub fn find_element_text(body: &str, name: &str) -> Option<String> {
    let mut reader = Reader::from_str(body);
    let config = reader.config_mut();
    config.allow_dangling_amp = true;
    config.allow_unmatched_ends = true;
    config.check_end_names = false;
    loop {
        match reader.read_event().ok()? {
            Event::Start(tag) if tag.name() == QName(name) => {
                return Some(reader.read_text(QName(name)).ok()?.trim().to_owned());
            }
            Event::Eof => return None,
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn element_text_is_found_only_if_body_has_element() {
        let cases = [
            ("<?xml version=\"1.0\"?><RESULT><CODE> INFO-100 </CODE></RESULT>", Some("INFO-100")),
            ("\u{feff}<RESULT><CODE>INFO-100</CODE></RESULT>", Some("INFO-100")),
            ("<RESULT><MESSAGE>a & b<br></MESSAGE><CODE>ERROR-500</CODE>", Some("ERROR-500")),
            ("<html>점검 중</html>", None),
            (r#"{"CODE":"INFO-100"}"#, None),
        ];
        for (body, expected) in cases {
            assert_eq!(find_element_text(body, "CODE").as_deref(), expected, "{body}");
        }
    }
}
