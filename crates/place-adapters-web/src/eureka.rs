//! Eureka: registration, heartbeat and look-up.

use std::net::{IpAddr, SocketAddr, UdpSocket};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use place_ports::{DiscoveryProvider, UpstreamError};
use serde_json::{Value, json};
use ureq::http::Request;

use crate::client::HttpClient;

const APP_NAME: &str = "PLACE-SERVICE";
const TIMEOUT: Duration = Duration::from_secs(5);

pub struct EurekaSettings {
    /// Like `http://eureka-server:8761/eureka`.
    pub url: String,
    pub listen_address: SocketAddr,
    /// The IP address to register. Defaults to the listen address, or else the local address of the route to Eureka.
    pub advertised_ip: Option<IpAddr>,
    pub heartbeat_interval: Duration,
}

pub struct Eureka {
    client: HttpClient,
    settings: EurekaSettings,
    /// The instance id while registered, or else the last error.
    registration: Mutex<Result<String, UpstreamError>>,
}

impl Eureka {
    pub fn new(settings: EurekaSettings) -> Self {
        let client = HttpClient::new("Eureka", Duration::from_secs(2));
        Self { registration: Mutex::new(Err(client.build_error("not registered yet"))), client, settings }
    }

    /// Registers this instance and renews the registration in an infinite loop.
    pub async fn maintain_registration(&self) {
        loop {
            let result = self.renew_registration().await;
            if let Err(error) = &result {
                tracing::warn!(cause = %error, "Eureka registration failed; this instance is not discoverable");
            }
            let delay = if result.is_ok() {
                self.settings.heartbeat_interval
            } else {
                self.settings.heartbeat_interval.min(TIMEOUT)
            };
            *self.registration.lock().unwrap_or_else(PoisonError::into_inner) = result;
            tokio::time::sleep(delay).await;
        }
    }

    pub async fn deregister_instance(&self) {
        if let Ok(id) = self.get_instance_id()
            && let Err(error) = self
                .client
                .send_without_body(Request::delete(self.build_url(&format!("{APP_NAME}/{id}"))), TIMEOUT)
                .await
        {
            tracing::warn!(cause = %error, "Eureka deregistration failed; the lease will expire");
        }
    }

    async fn renew_registration(&self) -> Result<String, UpstreamError> {
        if let Ok(id) = self.get_instance_id() {
            match self
                .client
                .send_without_body(Request::put(self.build_url(&format!("{APP_NAME}/{id}"))), TIMEOUT)
                .await?
                .status
            {
                200 => return Ok(id),
                404 => {}
                status => return Err(self.client.build_error(format_args!("heartbeat returned HTTP {status}"))),
            }
        }
        let (ip, port) = (self.resolve_advertised_ip().await?, self.settings.listen_address.port());
        let (id, heartbeat_seconds) =
            (format!("{ip}:place-service:{port}"), self.settings.heartbeat_interval.as_secs().max(1));
        let instance = json!({ "instance": {
            "instanceId": id, "app": APP_NAME, "hostName": ip, "ipAddr": ip, "vipAddress": "place-service", "status": "UP",
            "port": { "$": port, "@enabled": "true" },
            "securePort": { "$": 443, "@enabled": "false" },
            "healthCheckUrl": format!("http://{}/actuator/health", SocketAddr::new(ip, port)),
            "dataCenterInfo": { "@class": "com.netflix.appinfo.InstanceInfo$DefaultDataCenterInfo", "name": "MyOwn" },
            "leaseInfo": { "renewalIntervalInSecs": heartbeat_seconds, "durationInSecs": heartbeat_seconds * 3 },
        }});
        let request = Request::post(self.build_url(APP_NAME)).header("Content-Type", "application/json");
        match self.client.send_request(request, instance.to_string().into(), TIMEOUT).await?.status {
            200 | 204 => Ok(id),
            status => Err(self.client.build_error(format_args!("registration returned HTTP {status}"))),
        }
    }

    /// Returns the base URL of an instance of `app` whose status is `UP`.
    pub(crate) async fn find_instance_url(&self, app: &str) -> Result<String, UpstreamError> {
        let response = self
            .client
            .send_without_body(Request::get(self.build_url(app)).header("Accept", "application/json"), TIMEOUT)
            .await?;
        let instance_json = self.client.parse_json::<Value>(&response)?["application"]["instance"].take();
        let instances = instance_json.as_array().map_or(std::slice::from_ref(&instance_json), Vec::as_slice);
        let build_base_url = |instance: &Value| {
            let host = instance["hostName"].as_str().or(instance["ipAddr"].as_str())?;
            Some(format!("http://{host}:{}", instance["port"]["$"].to_string().trim_matches('"')))
        };
        let base_url = instances.iter().filter(|instance| instance["status"] == "UP").find_map(build_base_url);
        base_url.ok_or_else(|| self.client.build_error(format_args!("no instance of {app} is up")))
    }

    async fn resolve_advertised_ip(&self) -> Result<IpAddr, UpstreamError> {
        let listen_ip = self.settings.listen_address.ip();
        if let Some(ip) = self.settings.advertised_ip.or((!listen_ip.is_unspecified()).then_some(listen_ip)) {
            return Ok(ip);
        }
        let url = self.settings.url.clone();
        // Connecting a UDP socket sends nothing, but picks the local address that leads to Eureka.
        let route = tokio::task::spawn_blocking(move || {
            let socket = UdpSocket::bind((listen_ip, 0)).ok()?;
            socket.connect(&*url::Url::parse(&url).ok()?.socket_addrs(|| None).ok()?).ok()?;
            Some(socket.local_addr().ok()?.ip())
        });
        route.await.ok().flatten().ok_or_else(|| self.client.build_error("no network route to the server"))
    }

    fn get_instance_id(&self) -> Result<String, UpstreamError> {
        self.registration.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    fn build_url(&self, path: &str) -> String {
        format!("{}/apps/{path}", self.settings.url.trim_end_matches('/'))
    }
}

impl DiscoveryProvider for Eureka {
    fn check_registration(&self) -> Result<(), UpstreamError> {
        self.get_instance_id().map(drop)
    }
}
