//! Implements `sslmode` and `sslrootcert` as libpq defines them. The driver supports neither `verify-ca`, `verify-full`
//! nor a root certificate file.

use std::sync::Arc;

use place_ports::BoxError;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{WebPkiSupportedAlgorithms, aws_lc_rs, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};
use tokio_postgres::Config;
use tokio_postgres::config::SslMode;
use tokio_postgres_rustls::MakeRustlsConnect;

pub fn parse_url(url: &str) -> Result<(Config, MakeRustlsConnect), BoxError> {
    let (base, query) = url.split_once('?').unwrap_or((url, ""));
    let (mut is_verified, mut root_file, mut driver_parameters) = (false, None, Vec::new());
    for (pair, (key, value)) in
        query.split('&').filter(|pair| !pair.is_empty()).zip(url::form_urlencoded::parse(query.as_bytes()))
    {
        match (&*key, &*value) {
            ("sslmode", "verify-ca" | "verify-full") | ("sslrootcert", "system") => is_verified = true,
            ("sslrootcert", path) => root_file = Some(path.to_owned()),
            _ => driver_parameters.push(pair),
        }
    }
    let mut config: Config = if driver_parameters.is_empty() {
        base.parse()?
    } else {
        format!("{base}?{}", driver_parameters.join("&")).parse()?
    };
    let provider = Arc::new(aws_lc_rs::default_provider());
    let builder = ClientConfig::builder_with_provider(provider.clone()).with_safe_default_protocol_versions()?;
    let builder = if is_verified || root_file.is_some() {
        config.ssl_mode(SslMode::Require);
        let certificates = match root_file {
            Some(path) => CertificateDer::pem_file_iter(&path)
                .and_then(Iterator::collect)
                .map_err(|error| format!("sslrootcert {path}: {error}"))?,
            None => rustls_native_certs::load_native_certs().certs,
        };
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(certificates);
        builder.with_root_certificates(roots)
    } else {
        builder.dangerous().with_custom_certificate_verifier(Arc::new(NoCertificateVerifier(
            provider.signature_verification_algorithms,
        )))
    };
    Ok((config, MakeRustlsConnect::new(builder.with_no_client_auth())))
}

/// Accepts any server certificate: `sslmode=prefer` and `sslmode=require` encrypt without verification.
#[derive(Debug)]
struct NoCertificateVerifier(WebPkiSupportedAlgorithms);

impl ServerCertVerifier for NoCertificateVerifier {
    fn verify_server_cert(
        &self,
        _: &CertificateDer,
        _: &[CertificateDer],
        _: &ServerName,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls12_signature(message, certificate, signature, &self.0)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls13_signature(message, certificate, signature, &self.0)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.0.supported_schemes()
    }
}
