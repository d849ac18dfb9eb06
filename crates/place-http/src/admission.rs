//! The middleware of every scope. In order: authorization, rate limiting, body buffering, load shedding, and the check
//! for undeclared input.

use std::net::IpAddr;
use std::sync::Arc;

use actix_web::body::BoxBody;
use actix_web::dev::{ServiceRequest, ServiceResponse};
use actix_web::middleware::Next;
use actix_web::web::Data;
use actix_web::{Error, HttpMessage};
use governor::{DefaultKeyedRateLimiter, Quota, RateLimiter};
use tokio::sync::{Semaphore, SemaphorePermit};

use crate::Services;
use crate::auth::{AccessPolicy, Principal};
use crate::body_buffer::BodyBuffer;
use crate::console::ConsoleProvider;
use crate::error::{ApiError, ApiResult};
use crate::known_input::check_input;
use crate::rejection::reject_request;

/// The limits on in-flight requests per [`ConcurrencyLimits`]. A request above a limit gets an immediate 503.
const MAX_CONCURRENT_READS: usize = 2048;
const MAX_CONCURRENT_WRITES: usize = 256;

/// Calls `next` if the request satisfies the [`AccessPolicy`] of its scope and is within the limits. A request that
/// matches no scope has the policy `Public`.
pub async fn admit_request(mut request: ServiceRequest, next: Next<BoxBody>) -> Result<ServiceResponse, Error> {
    let admission = request.app_data::<Data<Admission>>().ok_or(ApiError::InternalError)?.clone();
    let policy = request.app_data::<AccessPolicy>().copied().unwrap_or(AccessPolicy::Public);
    let permit = admission.check_request(&mut request, policy).await;
    match permit {
        Ok(_permit) => next.call(request).await,
        Err(error) => Ok(reject_request(request, error)),
    }
}

/// The limits that all workers share.
pub struct Admission {
    services: Data<Services>,
    console: Arc<dyn ConsoleProvider>,
    rate_limiter: DefaultKeyedRateLimiter<IpAddr>,
    body_buffer: BodyBuffer,
    /// For the operator, administrators, console sessions and trusted services.
    privileged: ConcurrencyLimits,
    /// For anonymous callers, members and users.
    unprivileged: ConcurrencyLimits,
}

struct ConcurrencyLimits {
    reads: Semaphore,
    writes: Semaphore,
}

impl ConcurrencyLimits {
    fn new() -> Self {
        Self { reads: Semaphore::new(MAX_CONCURRENT_READS), writes: Semaphore::new(MAX_CONCURRENT_WRITES) }
    }

    fn acquire_permit(&self, is_write: bool) -> ApiResult<SemaphorePermit<'_>> {
        if is_write { &self.writes } else { &self.reads }.try_acquire().map_err(|_| ApiError::ServiceUnavailable)
    }
}

impl Admission {
    pub fn new(services: Data<Services>, console: Arc<dyn ConsoleProvider>) -> Self {
        Self {
            rate_limiter: RateLimiter::keyed(Quota::per_second(services.requests_per_second)),
            body_buffer: BodyBuffer::new(services.body_timeout),
            services,
            console,
            privileged: ConcurrencyLimits::new(),
            unprivileged: ConcurrencyLimits::new(),
        }
    }

    /// Returns the concurrency permit that `request` must hold while its handler runs.
    async fn check_request(
        &self,
        request: &mut ServiceRequest,
        policy: AccessPolicy,
    ) -> Result<SemaphorePermit<'_>, Error> {
        let principal = self.services.auth.authorize_request(
            policy,
            request.peer_addr().map(|peer| peer.ip()),
            request.headers(),
        )?;
        request.extensions_mut().insert(principal);
        if principal == Principal::Anonymous {
            self.check_rate_limit(request)?;
        }

        let is_write = !request.method().is_safe();
        // CSRF protection: a cross-site page must not use its visitor's trusted address or cookie.
        let is_cross_site = request.headers().get("sec-fetch-site").is_some_and(|site| site == "cross-site");
        if is_write && is_cross_site && policy == AccessPolicy::Internal {
            return Err(ApiError::AccessDenied.into());
        }
        let is_privileged = self.is_privileged(request, policy, principal);
        if is_write && !is_privileged {
            self.body_buffer.buffer_body(request).await?;
        }
        let permit = if is_privileged { &self.privileged } else { &self.unprivileged }.acquire_permit(is_write)?;
        check_input(request).await?;
        Ok(permit)
    }

    /// Returns whether the request counts against the `privileged` limits. `principal` must already satisfy `policy`.
    fn is_privileged(&self, request: &ServiceRequest, policy: AccessPolicy, principal: Principal) -> bool {
        matches!(principal, Principal::Operator | Principal::Admin(_))
            || policy == AccessPolicy::Internal
            || (policy == AccessPolicy::RouteChecked
                && self.console.has_session_cookie(request.request(), &self.services))
    }

    fn check_rate_limit(&self, request: &ServiceRequest) -> ApiResult<()> {
        let client = self.services.auth.get_client_address(request.request());
        if self.services.auth.is_trusted(client) {
            return Ok(());
        }
        if fastrand::u16(..) == 0 {
            self.rate_limiter.retain_recent();
        }
        self.rate_limiter.check_key(&client).map_err(|_| ApiError::TooManyRequests)
    }
}
