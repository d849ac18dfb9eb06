use std::time::Duration;

use async_trait::async_trait;

use crate::subscription::Webhook;

#[derive(Debug)]
pub enum DeliveryOutcome {
    Sent,
    RateLimited {
        retry_after: Duration,
        is_global: bool,
    },
    /// The webhook no longer exists. Discord would block this client for further requests to it.
    WebhookDeleted,
    /// The message was certainly not posted, so a retry is safe.
    NotSent(String),
    /// The message was permanently rejected, or may have been posted, in which case a retry would duplicate it.
    Abandoned(String),
}

/// Posts messages to Discord webhooks.
#[async_trait]
pub trait WebhookProvider: Send + Sync {
    /// Posts `text` to `webhook` with all mentions disabled.
    async fn post_message(&self, webhook: &Webhook, text: &str) -> DeliveryOutcome;
}
