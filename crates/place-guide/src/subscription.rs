//! A member's subscription to the digest.

use place_ports::Point;

use crate::{GuideError, GuideResult};

const WEBHOOK_URL_PREFIX: &str = "https://discord.com/api/webhooks/";

/// A member's digest settings. A member who has them is subscribed.
#[derive(Debug)]
pub struct DigestSubscription {
    pub webhook: Webhook,
    pub location: Point,
}

/// A validated Discord webhook. Its URL is a secret, so the type does not implement `Display`.
#[derive(Clone, PartialEq)]
pub struct Webhook(String);

impl Webhook {
    pub fn parse(url: &str) -> GuideResult<Self> {
        let is_valid_segment =
            |text: &str, allowed: fn(u8) -> bool| (1..=200).contains(&text.len()) && text.bytes().all(allowed);
        let is_valid = |path: &&str| {
            path.split_once('/').is_some_and(|(id, token)| {
                is_valid_segment(id, |byte| byte.is_ascii_digit())
                    && is_valid_segment(token, |byte| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_'))
            })
        };
        let path = url.trim().strip_prefix(WEBHOOK_URL_PREFIX).filter(is_valid);
        let invalid =
            || GuideError::Invalid("webHookUrl", format!("{WEBHOOK_URL_PREFIX}{{id}}/{{token}} 형식이어야 합니다."));
        path.map(|path| Self(path.to_owned())).ok_or_else(invalid)
    }

    pub fn to_url(&self) -> String {
        format!("{WEBHOOK_URL_PREFIX}{}", self.0)
    }

    /// Returns `{id}/{token}`.
    pub fn as_path(&self) -> &str {
        &self.0
    }
}

impl std::fmt::Debug for Webhook {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Webhook(…)")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parse_accepts_only_discord_webhook_urls() {
        assert_eq!(Webhook::parse(" https://discord.com/api/webhooks/12/a-B_3 ").unwrap().as_path(), "12/a-B_3");
        for path in
            ["../x", "12/../../users", "12/a/b", "12/a?x=1", "12/a#b", "12/", "x/a", "12/a%2f", "12/a@example.org"]
        {
            assert!(Webhook::parse(&format!("{WEBHOOK_URL_PREFIX}{path}")).is_err(), "{path}");
        }
        for origin in ["http://discord.com", "https://discord.com.example.org", "https://discord.com@example.org"] {
            assert!(Webhook::parse(&format!("{origin}/api/webhooks/12/a")).is_err(), "{origin}");
        }
    }
}
