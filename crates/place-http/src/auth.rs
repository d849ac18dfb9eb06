//! Authentication, and authorization against the policy of a scope.

use std::future::{Ready, ready};
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::sync::Once;

use actix_web::dev::Payload;
use actix_web::http::header::{AUTHORIZATION, HeaderMap};
use actix_web::{FromRequest, HttpMessage, HttpRequest};
use ipnet::IpNet;
use place_app::queries::Reader;
use serde::Deserialize;
use subtle::ConstantTimeEq;
use uuid::Uuid;

use crate::error::{ApiError, ApiResult};

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum AuthMode {
    /// Identity headers are ignored.
    #[default]
    Token,
    /// Identity headers are accepted from trusted peers.
    Gateway,
}

pub struct Auth {
    pub mode: AuthMode,
    pub token: String,
    /// Peers whose direct requests are trusted. A request with a forwarding header counts as a client's request.
    pub trusted_networks: Vec<IpNet>,
    /// Peers that are trusted for `X-Forwarded-For` only. Overrides `trusted_networks` and `gateways`.
    pub trusted_proxies: Vec<IpNet>,
    /// Peers that authenticate their clients, so that the requests they forward are trusted too.
    pub gateways: Vec<IpNet>,
}

/// The authenticated caller. The admission middleware stores it in the request's extensions.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Principal {
    #[default]
    Anonymous,
    User(Uuid),
    Admin(Uuid),
    /// Holds the operator's token.
    Operator,
}

/// The credentials that the routes of a scope require.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum AccessPolicy {
    Open,
    /// Open in token mode; behind the gateway it needs an identity.
    Public,
    /// For other services.
    Internal,
    Admin,
    /// The route authenticates the request itself, so that it can return its own error format.
    RouteChecked,
}

impl Auth {
    /// Returns the request's principal, or a 401 or 403 error if it does not satisfy `policy`. `peer` is the socket
    /// address. A forwarding header can only reduce the trust in a request.
    pub(crate) fn authorize_request(
        &self,
        policy: AccessPolicy,
        peer: Option<IpAddr>,
        headers: &HeaderMap,
    ) -> ApiResult<Principal> {
        let is_behind_gateway =
            self.mode == AuthMode::Gateway && peer.is_some_and(|peer| self.may_assert_identity(peer, headers));
        let principal = if get_bearer_token(headers).is_some_and(|token| self.is_operator_token(token)) {
            Principal::Operator
        } else {
            is_behind_gateway.then(|| parse_identity_headers(headers)).flatten().unwrap_or_default()
        };
        match (policy, principal) {
            (AccessPolicy::Open | AccessPolicy::RouteChecked, _)
            | (_, Principal::Operator)
            | (AccessPolicy::Admin, Principal::Admin(_)) => Ok(principal),
            (AccessPolicy::Admin, Principal::User(_)) => Err(ApiError::AccessDenied),
            (AccessPolicy::Internal, _) if is_behind_gateway => Ok(principal),
            (AccessPolicy::Public, _) if self.mode == AuthMode::Token || principal != Principal::Anonymous => {
                Ok(principal)
            }
            _ => Err(ApiError::AuthenticationFailed),
        }
    }

    fn may_assert_identity(&self, peer: IpAddr, headers: &HeaderMap) -> bool {
        static WARNING: Once = Once::new();
        if !self.is_trusted(peer) {
            return false;
        }
        if !is_forwarded(headers) || contains_address(&self.gateways, peer) {
            return true;
        }
        WARNING.call_once(|| {
            tracing::warn!(
                %peer,
                "requests that a peer in auth.trusted_networks forwards are anonymous; list the peer in \
                 auth.trusted_proxies, or in auth.gateways if it authenticates its clients and replaces X-User-Id \
                 and X-User-Role"
            );
        });
        false
    }

    /// Returns the rate-limit key: the last `X-Forwarded-For` hop that a trusted peer, proxy or gateway reports.
    pub fn get_client_address(&self, request: &HttpRequest) -> IpAddr {
        // Split as bytes, since a proxy appends to whatever its client sent.
        let header_values = request.headers().get_all("x-forwarded-for");
        let hops: Vec<_> = header_values.flat_map(|list| list.as_bytes().split(|byte| *byte == b',')).collect();
        let mut client = request.peer_addr().map_or(Ipv4Addr::UNSPECIFIED.into(), |peer| peer.ip());
        for hop in hops.into_iter().rev().map_while(parse_hop) {
            if !self.is_trusted(client) && !contains_address(&self.trusted_proxies, client) {
                break;
            }
            client = hop;
        }
        match client.to_canonical() {
            // One subscriber has a whole /64.
            IpAddr::V6(address) if !self.is_trusted(client) => IpNet::new_assert(address.into(), 64).network(),
            address => address,
        }
    }

    /// Compares `candidate` with the operator's token in constant time.
    pub fn is_operator_token(&self, candidate: &str) -> bool {
        candidate.as_bytes().ct_eq(self.token.as_bytes()).into()
    }

    pub(crate) fn is_trusted(&self, address: IpAddr) -> bool {
        (contains_address(&self.trusted_networks, address) || contains_address(&self.gateways, address))
            && !contains_address(&self.trusted_proxies, address)
    }
}

fn contains_address(networks: &[IpNet], address: IpAddr) -> bool {
    networks.iter().any(|network| network.contains(&address.to_canonical()))
}

/// Returns whether a proxy has marked the request as forwarded for a client.
/// `X-Real-IP` does not count: Spring Cloud Gateway removes these two headers by default, but passes that one on.
pub fn is_forwarded(headers: &HeaderMap) -> bool {
    ["x-forwarded-for", "forwarded"].into_iter().any(|name| headers.contains_key(name))
}

/// Parses one `X-Forwarded-For` entry. Some proxies append the client's port.
fn parse_hop(hop: &[u8]) -> Option<IpAddr> {
    let hop = str::from_utf8(hop).ok()?.trim();
    hop.parse::<IpAddr>().ok().or_else(|| hop.parse::<SocketAddr>().ok().map(|address| address.ip()))
}

pub fn get_bearer_token(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = headers.get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then_some(token.trim())
}

fn parse_identity_headers(headers: &HeaderMap) -> Option<Principal> {
    let id = Uuid::try_parse_ascii(headers.get("x-user-id")?.as_bytes()).ok()?;
    match headers.get("x-user-role")?.as_bytes() {
        b"USER" => Some(Principal::User(id)),
        b"ADMIN" => Some(Principal::Admin(id)),
        _ => None,
    }
}

impl Principal {
    /// Returns the name that is recorded as the author of this principal's decisions.
    pub fn get_author_name(self) -> String {
        match self {
            Self::User(id) | Self::Admin(id) => id.to_string(),
            Self::Operator => "OPERATOR".to_owned(),
            Self::Anonymous => "SYSTEM".to_owned(),
        }
    }

    /// Returns the identity headers for upstream requests. Empty unless a trusted gateway asserted the identity.
    pub(crate) fn get_identity_headers(self) -> Vec<(String, String)> {
        let role = match self {
            Self::User(_) => "USER",
            Self::Admin(_) => "ADMIN",
            Self::Operator | Self::Anonymous => return Vec::new(),
        };
        vec![("X-User-Id".to_owned(), self.get_author_name()), ("X-User-Role".to_owned(), role.to_owned())]
    }
}

impl From<Principal> for Reader {
    fn from(principal: Principal) -> Self {
        match principal {
            Principal::Anonymous => Self::Anonymous,
            Principal::User(_) => Self::User,
            Principal::Admin(_) | Principal::Operator => Self::Curator,
        }
    }
}

impl FromRequest for Principal {
    type Error = ApiError;
    type Future = Ready<ApiResult<Self>>;

    fn from_request(request: &HttpRequest, _: &mut Payload) -> Self::Future {
        ready(Ok(request.extensions().get().copied().unwrap_or_default()))
    }
}
