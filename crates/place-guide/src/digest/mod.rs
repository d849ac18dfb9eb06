//! The daily lunch list, sent to each member's Discord webhook.

mod message;
mod repository;
mod webhook_provider;

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use chrono::{DateTime, NaiveTime, TimeDelta, Utc};
use place_domain::{Code, Cuisine, convert_kst_to_utc, convert_utc_to_kst};
use place_ports::{ClockProvider, PageRequest, PlaceFilter, StoreResult};
use tokio::task::JoinSet;

pub use crate::subscription::{DigestSubscription, Webhook};
pub use repository::DigestRepository;
pub use webhook_provider::{DeliveryOutcome, WebhookProvider};

use crate::members::MemberId;
use crate::restaurants::RestaurantRepository;

const RADIUS_METRES: f64 = 500.0;
const SUGGESTION_PAGE: PageRequest = PageRequest { number: 0, size: 5 };
/// A digest that is still unsent this long after `send_time` is dropped.
const DIGEST_SEND_WINDOW: TimeDelta = TimeDelta::hours(3);
const RETRY_DELAY: Duration = Duration::from_secs(60);
const MAX_CONCURRENT_SENDS: usize = 128;
const CLAIM_BATCH_SIZE: usize = 16;
const POLL_INTERVAL: Duration = Duration::from_secs(1);

pub struct DigestService {
    pub store: Arc<dyn DigestRepository>,
    pub restaurants: Arc<dyn RestaurantRepository>,
    pub webhooks: Arc<dyn WebhookProvider>,
    pub clock: Arc<dyn ClockProvider>,
    /// The time of day at which digests are sent, in Korea Standard Time.
    pub send_time: NaiveTime,
}

impl DigestService {
    pub async fn update_subscription(
        &self,
        member: MemberId,
        subscription: Option<&DigestSubscription>,
    ) -> StoreResult<()> {
        self.store.set_subscription(member, subscription, self.get_next_send_time(self.clock.get_time())).await
    }

    /// Sends due digests, and may run on any number of instances. After `stop` completes, claims no more digests and
    /// returns once the claimed ones are sent or rescheduled.
    pub async fn run_scheduler(self: Arc<Self>, stop: impl Future<Output = ()>) {
        let mut stop = pin!(stop);
        let (mut sends, mut paused_until) = (JoinSet::new(), None);
        loop {
            while let Some(result) = sends.try_join_next() {
                paused_until = paused_until.max(result.ok().flatten());
            }
            let may_send = sends.len() < MAX_CONCURRENT_SENDS && paused_until <= Some(self.clock.get_time());
            let claimed = if may_send { self.start_due_sends(&mut sends).await } else { Ok(0) };
            let delay = match claimed {
                Ok(0) if may_send => POLL_INTERVAL,
                Ok(0) => POLL_INTERVAL / 20,
                Ok(_) => Duration::ZERO,
                Err(error) => {
                    tracing::warn!(%error, "claiming due digests failed; retrying");
                    POLL_INTERVAL
                }
            };
            if tokio::time::timeout(delay, stop.as_mut()).await.is_ok() {
                break;
            }
        }
        while sends.join_next().await.is_some() {}
    }

    /// Claims due members and spawns their sends. Claiming comes first, so a crash can lose a digest but not repeat it.
    async fn start_due_sends(self: &Arc<Self>, sends: &mut JoinSet<Option<DateTime<Utc>>>) -> StoreResult<usize> {
        let now = self.clock.get_time();
        let next_due = self.get_next_send_time(now);
        let members = self.store.claim_digests(now, next_due, CLAIM_BATCH_SIZE).await?;
        let claimed_count = members.len();
        for member in members.into_iter().filter(|_| now < next_due - TimeDelta::days(1) + DIGEST_SEND_WINDOW) {
            let Some(subscription) = member.subscription else { continue };
            // Searches run sequentially, which leaves database connections free for HTTP requests.
            let text = self.build_message(&member.name, &subscription, now).await;
            let digest = self.clone();
            sends.spawn(async move { digest.send_digest(member.id, &subscription.webhook, text).await });
        }
        Ok(claimed_count)
    }

    async fn build_message(
        &self,
        name: &str,
        subscription: &DigestSubscription,
        now: DateTime<Utc>,
    ) -> StoreResult<String> {
        let filter = PlaceFilter {
            near: Some(subscription.location),
            radius_metres: Some(RADIUS_METRES),
            cuisines: Cuisine::ALL
                .iter()
                .copied()
                .filter(|kind| !matches!(kind, Cuisine::Bar | Cuisine::Cafe))
                .collect(),
            ..PlaceFilter::default()
        };
        Ok(message::format_digest(
            name,
            convert_utc_to_kst(now).date(),
            &self.restaurants.list_top_rated(&filter, SUGGESTION_PAGE).await?,
        ))
    }

    /// Sends one digest. Returns the time until which all sends must pause, if Discord reports a global rate limit.
    async fn send_digest(
        &self,
        member: MemberId,
        webhook: &Webhook,
        text: StoreResult<String>,
    ) -> Option<DateTime<Utc>> {
        let delivery = match text {
            Ok(text) => self.webhooks.post_message(webhook, &text).await,
            Err(error) => DeliveryOutcome::NotSent(error.to_string()),
        };
        let compute_retry_time = |wait: Duration| self.clock.get_time() + wait.min(Duration::from_secs(6 * 3600));
        let (due, pause) = match &delivery {
            DeliveryOutcome::Sent => return None,
            DeliveryOutcome::RateLimited { retry_after: wait, is_global } => {
                (Some(compute_retry_time(*wait)), is_global.then(|| compute_retry_time(*wait)))
            }
            DeliveryOutcome::NotSent(_) => (Some(compute_retry_time(RETRY_DELAY)), None),
            DeliveryOutcome::WebhookDeleted => (None, None),
            DeliveryOutcome::Abandoned(_) => (Some(self.get_next_send_time(self.clock.get_time())), None),
        };
        tracing::warn!(member = %member.0, outcome = ?delivery, "a lunch digest was not delivered");
        if let Err(error) = self.store.reschedule_digest(member, webhook, due).await {
            tracing::warn!(%error, "rescheduling a digest failed; it will not be retried today");
        }
        pause
    }

    fn get_next_send_time(&self, now: DateTime<Utc>) -> DateTime<Utc> {
        let today = convert_kst_to_utc(convert_utc_to_kst(now).date().and_time(self.send_time));
        if today > now { today } else { today + TimeDelta::days(1) }
    }
}
