//! Defaults, then a TOML file, then the environment. `docs/configuration.md` describes each key.

use std::ffi::OsString;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::num::{NonZeroU16, NonZeroU32};
use std::path::Path;

use anyhow::{Context, bail};
use chrono::NaiveTime;
use config::builder::DefaultState;
use config::{Config, ConfigBuilder, Environment, File, FileFormat};
use ipnet::IpNet;
use place_console::MapSettings;
use place_domain::Source;
use place_http::AuthMode;
use serde::{Deserialize, Deserializer};
use smart_default::SmartDefault;
use url::Url;

use crate::sync_source::SyncSource;

/// A key that is not a field of a section is an error.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    pub(crate) database: Database,
    pub(crate) http: Http,
    pub(crate) auth: Auth,
    pub(crate) sources: Sources,
    pub(crate) events: Events,
    pub(crate) feeds: Feeds,
    pub(crate) sync: Schedule,
    pub(crate) seoul: Seoul,
    pub(crate) tour: Tour,
    pub(crate) guide: Guide,
    pub(crate) kakao: Kakao,
    pub(crate) ingest: Ingest,
    pub(crate) eureka: Eureka,
    pub(crate) log: Log,
    pub(crate) console: MapSettings,
}

/// The field names of [`Settings`].
const SECTIONS: &[&str] = &[
    "database", "http", "auth", "sources", "events", "feeds", "sync", "seoul", "tour", "guide", "kakao", "ingest",
    "eureka", "log", "console",
];

#[derive(Deserialize, SmartDefault)]
#[serde(default, deny_unknown_fields)]
pub struct Database {
    pub url: Option<String>,
    pub replica_url: Option<String>,
    #[default(10)]
    pub connections: usize,
}

#[derive(Deserialize, SmartDefault)]
#[serde(default, deny_unknown_fields)]
pub struct Http {
    #[default((Ipv4Addr::LOCALHOST, 8084).into())]
    pub listen: SocketAddr,
    #[default(NonZeroU32::MIN.saturating_add(4999))]
    pub requests_per_second: NonZeroU32,
    #[default(NonZeroU16::MIN.saturating_add(9))]
    pub body_timeout_seconds: NonZeroU16,
}

#[derive(Deserialize, SmartDefault)]
#[serde(default, deny_unknown_fields)]
pub struct Auth {
    #[default(AuthMode::Token)]
    pub mode: AuthMode,
    pub token: Option<String>,
    #[serde(deserialize_with = "deserialize_list")]
    #[default(list_loopback_networks())]
    pub trusted_networks: Vec<IpNet>,
    #[serde(deserialize_with = "deserialize_list")]
    pub trusted_proxies: Vec<IpNet>,
    #[serde(deserialize_with = "deserialize_list")]
    pub gateways: Vec<IpNet>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Sources {
    pub all_rows: bool,
    #[serde(deserialize_with = "deserialize_list")]
    pub declared: Vec<Source>,
}

#[derive(Deserialize, SmartDefault)]
#[serde(default, deny_unknown_fields)]
pub struct Events {
    pub amqp_url: Option<String>,
    #[default("place")]
    pub exchange: String,
    #[default("place.updated")]
    pub queue: String,
    #[default(true)]
    pub declare_queue: bool,
    #[default(1000)]
    pub first_retry_millis: u32,
    #[default(14)]
    pub retention_days: u16,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Feeds {
    #[serde(deserialize_with = "deserialize_list")]
    pub hosts: Vec<Host>,
}

#[derive(Deserialize, SmartDefault)]
#[serde(default, deny_unknown_fields)]
pub struct Schedule {
    #[default(TimeOfDay::from_hour_minute(3, 0))]
    pub at: TimeOfDay,
    #[serde(deserialize_with = "deserialize_list")]
    #[default(vec![SyncSource::SeoulRestaurants])]
    pub sources: Vec<SyncSource>,
}

#[derive(Deserialize, SmartDefault)]
#[serde(default, deny_unknown_fields)]
pub struct Seoul {
    pub key: Option<String>,
    #[default("http://openapi.seoul.go.kr:8088")]
    pub url: String,
    #[default(4)]
    pub workers: usize,
}

#[derive(Deserialize, SmartDefault)]
#[serde(default, deny_unknown_fields)]
pub struct Tour {
    pub key: Option<String>,
    #[default("https://apis.data.go.kr/B551011")]
    pub url: String,
    #[default(1000)]
    pub daily_calls: u32,
}

#[derive(Deserialize, SmartDefault)]
#[serde(default, deny_unknown_fields)]
pub struct Guide {
    pub enabled: bool,
    pub signing_key: Option<String>,
    #[default(TimeOfDay::from_hour_minute(11, 30))]
    pub digest_at: TimeOfDay,
    #[default("https://discord.com")]
    pub discord_url: String,
    #[default("place.saves")]
    pub save_queue: String,
    #[default(10_000)]
    pub save_retry_millis: u32,
}

#[derive(Deserialize, SmartDefault)]
#[serde(default, deny_unknown_fields)]
pub struct Kakao {
    pub key: Option<String>,
    #[default("https://dapi.kakao.com")]
    pub url: String,
    #[default(10)]
    pub seconds_per_request: u16,
    #[default(60)]
    pub retry_seconds: u32,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Ingest {
    pub url: Option<String>,
}

#[derive(Deserialize, SmartDefault)]
#[serde(default, deny_unknown_fields)]
pub struct Eureka {
    pub url: Option<String>,
    pub advertised_ip: Option<IpAddr>,
    #[default(30)]
    pub heartbeat_seconds: u16,
}

#[derive(Deserialize, SmartDefault)]
#[serde(default, deny_unknown_fields)]
pub struct Log {
    #[default("info")]
    pub level: String,
    pub json: Option<bool>,
}

fn list_loopback_networks() -> Vec<IpNet> {
    vec![IpNet::new_assert(Ipv4Addr::LOCALHOST.into(), 8), IpAddr::from(Ipv6Addr::LOCALHOST).into()]
}

type Variables = config::Map<String, String>;

impl Settings {
    /// Builds the settings from `variables` only, without the process environment or a settings file.
    pub fn from_variables(variables: Variables) -> anyhow::Result<Self> {
        Self::apply_environment(Config::builder(), variables)
    }

    pub(crate) fn load_settings(file: Option<&Path>) -> anyhow::Result<Self> {
        let to_utf8_pair =
            |(name, value): (OsString, OsString)| Some((name.into_string().ok()?, value.into_string().ok()?));
        let variables: Variables =
            std::env::vars_os().filter_map(to_utf8_pair).filter(|(_, value)| !value.is_empty()).collect();
        let explicit_path = file.or(variables.get("PLACE_CONFIG").map(Path::new));
        let file = File::from(explicit_path.unwrap_or(Path::new("place.toml")))
            .format(FileFormat::Toml)
            .required(explicit_path.is_some());
        Self::apply_environment(Config::builder().add_source(file), variables)
    }

    fn apply_environment(builder: ConfigBuilder<DefaultState>, variables: Variables) -> anyhow::Result<Self> {
        let config = builder
            .set_override_option("database.url", variables.get("DATABASE_URL").cloned())?
            .set_override_option("events.amqp_url", variables.get("AMQP_URL").cloned())?
            .add_source(
                Environment::with_prefix("PLACE")
                    .prefix_separator("_")
                    .separator("__")
                    .source(Some(filter_setting_variables(variables)?)),
            );
        config.build().and_then(Config::try_deserialize).context("cannot load the settings")
    }

    pub(crate) fn get_database_url(&self) -> anyhow::Result<&str> {
        self.database
            .url
            .as_deref()
            .context("DATABASE_URL is not set; it looks like postgres://user:password@host/name")
    }
}

/// Returns the `PLACE_<SECTION>__<KEY>` entries of `variables`. Kubernetes also sets variables such as
/// `PLACE_SERVICE_HOST`, which are not settings.
fn filter_setting_variables(variables: Variables) -> anyhow::Result<Variables> {
    let mut setting_variables = Variables::new();
    for (name, value) in variables {
        let Some(key) = name.strip_prefix("PLACE_") else { continue };
        match key.split_once('_') {
            _ if key.contains("__") => drop(setting_variables.insert(name, value)),
            Some((section, rest)) if SECTIONS.contains(&section.to_lowercase().as_str()) => {
                bail!("{name} is not a setting; did you mean PLACE_{section}__{rest}?")
            }
            _ => {}
        }
    }
    Ok(setting_variables)
}

/// Deserializes a TOML list, or a comma-separated string from an environment variable.
fn deserialize_list<'de, D: Deserializer<'de>, T: std::str::FromStr<Err: std::fmt::Display>>(
    deserializer: D,
) -> Result<Vec<T>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "a list of strings")]
    enum TextOrList {
        Text(String),
        List(Vec<String>),
    }
    let items = match TextOrList::deserialize(deserializer)? {
        TextOrList::Text(text) => {
            text.split(',').map(|item| item.trim().to_owned()).filter(|item| !item.is_empty()).collect()
        }
        TextOrList::List(items) => items,
    };
    items
        .iter()
        .map(|item| item.parse().map_err(|error| serde::de::Error::custom(format!("{item:?}: {error}"))))
        .collect()
}

/// A time such as `03:00`, in Korea Standard Time.
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "String")]
pub struct TimeOfDay(pub NaiveTime);

impl TimeOfDay {
    fn from_hour_minute(hour: u32, minute: u32) -> Self {
        Self(NaiveTime::from_hms_opt(hour, minute, 0).unwrap_or_default())
    }
}

impl TryFrom<String> for TimeOfDay {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse().map(Self).map_err(|_| format!("{text:?} is not a time like 03:00"))
    }
}

pub struct Host(pub Url);

impl std::str::FromStr for Host {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        parse_http_url(text).map(Self)
    }
}

pub fn parse_http_url(text: &str) -> Result<Url, String> {
    let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.ok_or_else(|| "expected an HTTP or HTTPS URL such as http://host:8084".to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn section_names_equal_fields_of_settings() {
        let error = serde_json::from_str::<Settings>(r#"{"unknown": {}}"#).err().unwrap().to_string();
        // The error quotes the unknown field and then every expected field in backticks.
        let field_names: Vec<&str> = error.split('`').skip(3).step_by(2).collect();
        assert_eq!(field_names, SECTIONS);
    }
}
