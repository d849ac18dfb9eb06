use url::{Host, Url};

use super::text::strip_tags;

/// Returns the first http or https URL in `text`, which may be an HTML link or prose.
///
/// ```
/// use place_domain::web_url;
/// assert_eq!(web_url("누리집 camp.example.com").as_deref(), Some("http://camp.example.com"));
/// assert_eq!(web_url("<a href='javascript:void(0)'>예약</a>"), None);
/// ```
pub fn web_url(text: &str) -> Option<String> {
    extract_href(text).and_then(validate_url).or_else(|| strip_tags(text).split_whitespace().find_map(validate_url))
}

/// Returns the URL that [`web_url`] finds, with the https scheme, because https pages cannot load http images.
///
/// ```
/// let url = place_domain::extract_image_url("http://images.example.com/1.jpg");
/// assert_eq!(url.as_deref(), Some("https://images.example.com/1.jpg"));
/// ```
pub fn extract_image_url(text: &str) -> Option<String> {
    Some(format!("https://{}", web_url(text)?.split_once("://")?.1))
}

fn extract_href(html: &str) -> Option<&str> {
    let after = html.split_at(html.to_ascii_lowercase().find("href")? + "href".len()).1;
    let quoted = after.trim_start().strip_prefix('=')?.trim_start();
    let quote = quoted.chars().next().filter(|c| matches!(c, '"' | '\''))?;
    quoted.split(quote).nth(1)
}

fn validate_url(candidate: &str) -> Option<String> {
    let candidate = html_escape::decode_html_entities(candidate.trim().trim_end_matches(','));
    let (scheme, rest) = candidate.split_once("://").unwrap_or(("", &candidate));
    let address = match scheme.to_ascii_lowercase().as_str() {
        "" | "http" => format!("http://{rest}"),
        "https" => format!("https://{rest}"),
        _ => return None,
    };
    let url = Url::parse(&address).ok().filter(|url| url.username().is_empty())?;
    let is_valid_host = match url.host()? {
        Host::Domain(domain) => domain.rsplit_once('.').is_some_and(|(_, top_level_domain)| {
            // Without a scheme, prose such as `합니다.문의` must not be accepted as a Hangul domain.
            top_level_domain.len() > 1
                && (top_level_domain.bytes().all(|byte| byte.is_ascii_alphabetic()) || !scheme.is_empty())
        }),
        Host::Ipv4(_) | Host::Ipv6(_) => !scheme.is_empty(),
    };
    let needs_escaping = address.contains(|c: char| c.is_whitespace() || matches!(c, '<' | '>' | '"' | '\\'));
    is_valid_host.then(|| if needs_escaping { url.into() } else { address })
}
