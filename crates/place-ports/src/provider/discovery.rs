use crate::UpstreamError;

/// The service-discovery server through which callers find this service.
pub trait DiscoveryProvider: Send + Sync {
    /// Succeeds only if this instance is registered. Makes no network call.
    fn check_registration(&self) -> Result<(), UpstreamError>;
}
