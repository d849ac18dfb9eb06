use place_domain::clean_text;

const LINE_ENDING_TAGS: [&str; 12] =
    ["br", "/br", "/p", "/div", "/li", "/tr", "/h1", "/h2", "/h3", "/h4", "/h5", "/h6"];
const OTHER_TAGS: &str =
    "a b i u p em strong span font div ul ol li img hr table tbody thead tr td th h1 h2 h3 h4 h5 h6 sub sup";
/// Elements whose content is code, in which `<` starts no tag.
const RAW_TEXT_ELEMENTS: [&str; 2] = ["script", "style"];
const BOOLEAN_ATTRIBUTES: [&str; 4] = ["async", "defer", "nomodule", "scoped"];
const MAX_LOGGED_CHARS: usize = 60;

/// Converts TourAPI's `html` to plain text. Returns `None` if no text remains.
pub fn convert_html_to_text(html: &str) -> Option<String> {
    let html = remove_hidden_content(html);
    let mut parts = html.split('<');
    let mut text = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        // Titles are written in angle brackets too: `<봄날>`, `<Spring Day>`.
        let is_tag = |(tag, _): &(&str, &str)| {
            let name = tag.split([' ', '/']).next().unwrap_or_default().to_ascii_lowercase();
            tag.starts_with(['/', '!'])
                || tag.contains('=')
                || name == "br"
                || OTHER_TAGS.split(' ').any(|known| known == name)
        };
        let Some((tag, after)) = part.split_once('>').filter(is_tag) else {
            text.extend(["<", part]);
            continue;
        };
        let name = tag.split_whitespace().next().unwrap_or_default().trim_end_matches('/');
        text.extend(LINE_ENDING_TAGS.iter().any(|ending| name.eq_ignore_ascii_case(ending)).then_some('\n'));
        text.push_str(after);
    }
    let text = html_escape::decode_html_entities(&text);
    let lines = text.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" "));
    clean_text(&lines.filter(|line| !line.is_empty()).collect::<Vec<_>>().join("\n")).map(String::from)
}

/// Removes comments, and `script` and `style` elements with their content.
fn remove_hidden_content(html: &str) -> String {
    let (mut visible, mut rest) = (String::new(), html);
    while let Some((before, markup)) = rest.split_once('<') {
        visible.push_str(before);
        rest = skip_hidden_content(markup).unwrap_or_else(|| {
            visible.push('<');
            markup
        });
    }
    visible + rest
}

/// `markup` is the text after a `<`. If it starts a comment or a raw text element, returns the text after its end.
fn skip_hidden_content(markup: &str) -> Option<&str> {
    if let Some(comment) = markup.strip_prefix("!--") {
        return Some(comment.split_once("-->")?.1);
    }
    let (tag, content) = markup.split_once('>')?;
    let (name, attributes) = tag.split_once(char::is_whitespace).unwrap_or((tag, ""));
    let name = RAW_TEXT_ELEMENTS.into_iter().find(|element| name.eq_ignore_ascii_case(element))?;
    // `<Style Icon>` is a title.
    if !attributes.contains('=') && attributes.split_whitespace().any(|word| !BOOLEAN_ATTRIBUTES.contains(&word)) {
        return None;
    }
    // An element without an end tag extends to the end of the text.
    let end_index = content.to_ascii_lowercase().find(&format!("</{name}")).unwrap_or(content.len());
    Some(content.split_at(end_index).1.split_once('>').map_or("", |(_, after)| after))
}

/// Removes control characters and line separators from untrusted `text`, so that it cannot forge a log line, and
/// truncates it to `MAX_LOGGED_CHARS`.
pub fn sanitize_for_log(text: &str) -> String {
    let mut chars = text.chars().filter(|c| !c.is_control() && !matches!(c, '\u{2028}' | '\u{2029}'));
    let prefix: String = chars.by_ref().take(MAX_LOGGED_CHARS).collect();
    if chars.next().is_some() { prefix + "…" } else { prefix }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn convert_html_to_text_strips_tags_and_decodes_entities() {
        let cases = [
            ("09:00<br>~18:00<BR />연중", Some("09:00\n~18:00\n연중")),
            ("<p>숲 &amp;  호수</p>\n\n<p><b>산책</b>&nbsp;길</p>", Some("숲 & 호수\n산책 길")),
            ("드라마 <봄날> 촬영지, 5세 < 무료", Some("드라마 <봄날> 촬영지, 5세 < 무료")),
            ("카페 <Spring Day> 본점", Some("카페 <Spring Day> 본점")),
            ("<br> &nbsp; ", None),
        ];
        for (html, text) in cases {
            assert_eq!(convert_html_to_text(html).as_deref(), text, "{html}");
        }
    }

    #[test]
    fn convert_html_to_text_omits_scripts_styles_and_comments() {
        let cases = [
            ("숲<script>alert('호수')</script> 길", "숲 길"),
            ("<STYLE type=\"text/css\">\np > b { color: red }\n</Style ><p>숲</p>", "숲"),
            ("<script defer>if (a < b) write('<p>호수</p></style>')</script>숲<style>b {}</style>길", "숲길"),
            ("숲<!--[if mso]><xml>호수</xml><![endif]--> 길", "숲 길"),
            ("숲<style>p { color:", "숲"),
            ("전시 <Style Icon> 개최<style>b {}</style>", "전시 <Style Icon> 개최"),
            ("&lt;script&gt;는 태그", "<script>는 태그"),
        ];
        for (html, expected) in cases {
            assert_eq!(convert_html_to_text(html).as_deref(), Some(expected), "{html}");
        }
    }

    #[test]
    fn sanitize_for_log_removes_newlines_and_truncates_without_decoding() {
        assert_eq!(sanitize_for_log("1\r\nWARN %41"), "1WARN %41");
        assert_eq!(sanitize_for_log(&"가".repeat(61)), "가".repeat(60) + "…");
    }
}
