use chrono::{DateTime, TimeDelta, Utc};
use jsonwebtoken::{Algorithm, DecodingKey, EncodingKey, Header, Validation};
use place_ports::StoreError;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::{Member, MemberId};
use crate::GuideResult;

const ACCESS_TOKEN_LIFETIME: TimeDelta = TimeDelta::minutes(15);

pub struct AccessTokens {
    encoding_key: EncodingKey,
    decoding_key: DecodingKey,
    validation: Validation,
}

#[derive(Deserialize, Serialize)]
struct Claims {
    sub: String,
    aud: MemberId,
    iat: i64,
    exp: i64,
}

impl AccessTokens {
    pub fn new(key: &str) -> jsonwebtoken::errors::Result<Self> {
        let mut validation = Validation::new(Algorithm::HS256);
        // `verify_token` checks `exp` against the injected clock, and `aud` holds the member id.
        (validation.validate_exp, validation.validate_aud) = (false, false);
        Ok(Self {
            encoding_key: EncodingKey::from_secret(key.as_bytes())?,
            decoding_key: DecodingKey::from_secret(key.as_bytes())?,
            validation,
        })
    }

    pub(super) fn issue_token(&self, member: &Member, now: DateTime<Utc>) -> GuideResult<String> {
        let sub = member.account.as_ref().map(|account| account.username.clone()).unwrap_or_default();
        let claims =
            Claims { sub, aud: member.id, iat: now.timestamp(), exp: (now + ACCESS_TOKEN_LIFETIME).timestamp() };
        let token = jsonwebtoken::encode(&Header::new(Algorithm::HS256), &claims, &self.encoding_key);
        Ok(token.map_err(|error| StoreError::Failed(error.into()))?)
    }

    pub(super) fn verify_token(&self, token: &str, now: DateTime<Utc>) -> Option<MemberId> {
        let claims: Claims = jsonwebtoken::decode(token, &self.decoding_key, &self.validation).ok()?.claims;
        (now.timestamp() < claims.exp).then_some(claims.aud)
    }
}

/// Returns the SHA-256 hash of `refresh_token`. Only the hash is stored, so a database copy reveals no usable token.
pub fn hash_refresh_token(refresh_token: &str) -> Vec<u8> {
    Sha256::digest(refresh_token).to_vec()
}
