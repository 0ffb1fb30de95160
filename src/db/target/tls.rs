//! libpq's `sslmode`s on rustls.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{self, WebPkiSupportedAlgorithms};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::parameters::Parameters;

const SYSTEM_BUNDLES: &[&str] = &[
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/ssl/ca-bundle.pem",
    "/etc/ssl/cert.pem",
];

pub fn connector(parameters: &Parameters) -> Result<MakeRustlsConnect> {
    #[allow(deprecated, reason = "ring is the only provider built in")]
    let provider = Arc::new(crypto::ring::default_provider());
    let verifier = Verifier {
        trust: trust(parameters)?,
        checks_name: parameters.get("sslmode") == Some("verify-full"),
        algorithms: provider.signature_verification_algorithms,
    };
    let builder = ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()?
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(verifier));
    let mut config = match (parameters.get("sslcert"), parameters.get("sslkey")) {
        (None, None) => builder.with_no_client_auth(),
        (Some(certificate), Some(key)) => {
            let chain = certificates("sslcert", &expand_home(certificate))?;
            let key = PrivateKeyDer::from_pem_file(expand_home(key))
                .context("`sslkey` must name an unencrypted PEM key file")?;
            builder.with_client_auth_cert(chain, key).context("`sslcert` and `sslkey` cannot be used together")?
        }
        _ => bail!("`sslcert` and `sslkey` go together; for the server's CA use `sslrootcert`"),
    };
    // Postgres demands this with `sslnegotiation=direct`.
    config.alpn_protocols = vec![b"postgresql".to_vec()];
    Ok(MakeRustlsConnect::new(config))
}

/// libpq trusts no public authority by default, and knows `sslrootcert=system` only from 16.
pub fn roots_file_for_libpq(parameters: &Parameters) -> Option<&'static str> {
    let verifies = matches!(parameters.get("sslmode"), Some("verify-ca" | "verify-full"));
    if !verifies || roots_file(parameters).is_some() {
        return None;
    }
    let mut bundles = SYSTEM_BUNDLES.iter().copied();
    bundles.find(|bundle| Path::new(bundle).is_file())
}

fn roots_file(parameters: &Parameters) -> Option<PathBuf> {
    match parameters.get("sslrootcert") {
        Some("system") => None,
        Some(file) => Some(expand_home(file)),
        None => Some(expand_home("~/.postgresql/root.crt")).filter(|file| file.is_file()),
    }
}

fn expand_home(file: &str) -> PathBuf {
    match (file.strip_prefix("~/"), dirs::home_dir()) {
        (Some(rest), Some(home)) => home.join(rest),
        _ => file.into(),
    }
}

/// Whom to trust, or `None` where the mode encrypts without verifying.
fn trust(parameters: &Parameters) -> Result<Option<Trust>> {
    match parameters.get("sslmode") {
        Some("verify-ca" | "verify-full") => {}
        Some("require") if roots_file(parameters).is_some() => {}
        _ => return Ok(None),
    }
    let mut roots = RootCertStore::empty();
    let mut listed = Vec::new();
    if let Some(file) = roots_file(parameters) {
        listed = certificates("sslrootcert", &file)?;
        let (usable, _) = roots.add_parsable_certificates(listed.iter().cloned());
        ensure!(usable > 0, "`sslrootcert` {file:?} holds no usable certificate");
    } else {
        roots.extend(webpki_roots::TLS_SERVER_ROOTS.iter().cloned());
        roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    }
    Ok(Some(Trust { roots, listed }))
}

fn certificates(parameter: &str, file: &Path) -> Result<Vec<CertificateDer<'static>>> {
    let found: Vec<_> = CertificateDer::pem_file_iter(file)
        .and_then(Iterator::collect)
        .with_context(|| format!("cannot read `{parameter}` {file:?}"))?;
    ensure!(!found.is_empty(), "`{parameter}` {file:?} holds no PEM certificate");
    Ok(found)
}

#[derive(Debug)]
struct Trust {
    roots: RootCertStore,
    /// A self-signed server is its own root, which libpq accepts and path building does not.
    listed: Vec<CertificateDer<'static>>,
}

#[derive(Debug)]
struct Verifier {
    trust: Option<Trust>,
    checks_name: bool,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        end_entity: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        server_name: &ServerName<'_>,
        _ocsp_response: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        if let Some(trust) = &self.trust {
            let certificate = ParsedCertificate::try_from(end_entity)?;
            if !trust.listed.contains(end_entity) {
                verify_server_cert_signed_by_trust_anchor(
                    &certificate,
                    &trust.roots,
                    intermediates,
                    now,
                    self.algorithms.all,
                )?;
            }
            if self.checks_name {
                verify_server_name(&certificate, server_name)?;
            }
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        // A certificate read as a trust anchor may be X.509 version 1, which many servers still
        // have. Only its key matters here; `verify_server_cert` has judged the rest.
        let mut holder = RootCertStore::empty();
        holder.add(certificate.clone())?;
        let key = der_sequence(&holder.roots[0].subject_public_key_info).into();
        crypto::verify_tls13_signature_with_raw_key(message, &key, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

/// A trust anchor keeps its key without the enclosing tag and length.
fn der_sequence(contents: &[u8]) -> Vec<u8> {
    let header = match (contents.len() as u16).to_be_bytes() {
        [0, short @ ..0x80] => vec![0x30, short],
        [0, low] => vec![0x30, 0x81, low],
        [high, low] => vec![0x30, 0x82, high, low],
    };
    [&header, contents].concat()
}
