use chrono::NaiveDate;

use crate::restaurants::Restaurant;

/// These limits keep five fully escaped restaurants within Discord's limit of 2,000 characters per message.
const MAX_NAME_CHARS: usize = 50;
const MAX_ADDRESS_CHARS: usize = 100;

pub fn format_digest(member_name: &str, day: NaiveDate, restaurants: &[Restaurant]) -> String {
    let (name, day) = (escape_markdown(member_name, MAX_NAME_CHARS), day.format("%Y년 %m월 %d일"));
    let mut text = format!("👍 {name}님, {day} 점심 추천 목록입니다.\n\n");
    if restaurants.is_empty() {
        text += "500m 안에서 영업 중인 식당을 찾지 못했습니다.";
    }
    for restaurant in restaurants {
        let name = escape_markdown(&restaurant.name, MAX_NAME_CHARS);
        let address = escape_markdown(restaurant.address.as_deref().unwrap_or("주소 없음"), MAX_ADDRESS_CHARS);
        let (rating, count) = match restaurant.mean_rating {
            Some(rating) => (format!("{rating:.1}"), restaurant.review_count.to_string()),
            None => ("N/A".to_owned(), "아직 리뷰가 없습니다".to_owned()),
        };
        text += &format!("**{name}**\n{address}\n평점: {rating}\n리뷰 수: {count}\n\n");
    }
    text
}

/// Truncates `text` to `max_chars` and escapes it as one line that Discord renders without formatting, links or
/// mentions.
fn escape_markdown(text: &str, max_chars: usize) -> String {
    let mut line = String::new();
    for (index, c) in text.chars().take(max_chars).enumerate() {
        match c {
            '@' => line.push_str("@\u{200b}"),
            '\\' | '*' | '_' | '~' | '`' | '|' | '<' | '>' | '[' | ']' | '(' | ')' | ':' => line.extend(['\\', c]),
            '#' | '-' if index == 0 => line.extend(['\\', c]),
            _ => line.push(if c.is_control() { ' ' } else { c }),
        }
    }
    line
}

#[cfg(test)]
mod tests {
    use place_domain::{Cuisine, PlaceId, Position};

    use super::*;

    #[test]
    fn escape_markdown_disables_formatting_and_mentions() {
        let cases = [
            ("@everyone", "@\u{200b}everyone"),
            ("[싼 집](https://example.org)", r"\[싼 집\]\(https\://example.org\)"),
            ("# 큰\n**글씨**", r"\# 큰 \*\*글씨\*\*"),
            ("감나무길 4-1", "감나무길 4-1"),
        ];
        for (name, expected) in cases {
            assert_eq!(escape_markdown(name, 100), expected);
        }
    }

    #[test]
    fn digest_with_longest_fields_fits_discord_limit() {
        let long_text = "*😀".repeat(500);
        let restaurant = Restaurant {
            id: PlaceId(uuid::Uuid::nil()),
            name: long_text.clone(),
            address: Some(long_text.clone()),
            position: Position::clamp_to_bounds(37.5, 127.0),
            cuisine: Cuisine::Etc,
            mean_rating: None,
            review_count: 0,
        };
        assert!(format_digest(&long_text, NaiveDate::default(), &vec![restaurant; 5]).encode_utf16().count() <= 2000);
    }
}
