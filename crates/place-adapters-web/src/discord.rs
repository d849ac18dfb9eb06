use std::time::Duration;

use async_trait::async_trait;
use place_guide::digest::{DeliveryOutcome, Webhook, WebhookProvider};
use serde_json::{Value, json};
use ureq::http::Request;

use crate::client::HttpClient;

const TIMEOUT: Duration = Duration::from_secs(10);
const DEFAULT_RETRY_DELAY: Duration = Duration::from_secs(5);
/// The `code` in Discord's error bodies: for a deleted webhook, for a reset token, and for a general error.
const UNKNOWN_WEBHOOK: u64 = 10_015;
const INVALID_WEBHOOK_TOKEN: u64 = 50_027;
const GENERAL_ERROR: u64 = 0;
/// Discord's specific codes have five digits or more, unlike the HTTP status that a proxy may put in `code`.
const MIN_SPECIFIC_CODE: u64 = 10_000;

pub struct Discord {
    client: HttpClient,
    base_url: String,
}

impl Discord {
    pub fn new(base_url: &str) -> Self {
        Self {
            client: HttpClient::new("Discord", Duration::from_secs(3)),
            base_url: base_url.trim_end_matches('/').to_owned(),
        }
    }
}

#[async_trait]
impl WebhookProvider for Discord {
    async fn post_message(&self, webhook: &Webhook, text: &str) -> DeliveryOutcome {
        let url = format!("{}/api/webhooks/{}", self.base_url, webhook.as_path());
        let request = Request::post(url).header("Content-Type", "application/json");
        let body = json!({ "content": text, "allowed_mentions": { "parse": [] } });
        let response = match self.client.send_request(request, body.to_string().into(), TIMEOUT).await {
            Ok(response) => response,
            Err(failure) if failure.was_unsent => return DeliveryOutcome::NotSent(failure.error.0),
            Err(failure) => return DeliveryOutcome::Abandoned(failure.error.0),
        };
        let body: Value = serde_json::from_slice(&response.body).unwrap_or_default();
        let discord_code = body["code"].as_u64().filter(|code| *code == GENERAL_ERROR || *code >= MIN_SPECIFIC_CODE);
        match response.status {
            200..300 => DeliveryOutcome::Sent,
            429 => {
                let seconds = body["retry_after"].as_f64().or(response.retry_after_seconds);
                let wait = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
                DeliveryOutcome::RateLimited {
                    retry_after: wait.unwrap_or(DEFAULT_RETRY_DELAY),
                    is_global: body["global"] == true,
                }
            }
            401 | 404 if matches!(discord_code, Some(UNKNOWN_WEBHOOK | INVALID_WEBHOOK_TOKEN)) => {
                DeliveryOutcome::WebhookDeleted
            }
            status @ (401 | 403 | 404 | 407 | 408) if discord_code.is_none() => {
                DeliveryOutcome::NotSent(format!("a proxy answered {status} instead of Discord"))
            }
            status @ 500.. => DeliveryOutcome::NotSent(format!("Discord answered {status}")),
            status => DeliveryOutcome::Abandoned(format!("Discord answered {status}")),
        }
    }
}
