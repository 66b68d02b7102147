//! Mutual TLS 1.3 with raw Ed25519 keys. The handshake proves that the peer holds the key it shows. Whether that
//! key is welcome is decided afterwards, before anything else is sent.

use std::sync::Arc;

use brine_data::{Context, Result};
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{AlwaysResolvesClientRawPublicKeys, Resumption};
use rustls::crypto::{CryptoProvider, WebPkiSupportedAlgorithms, ring, verify_tls13_signature_with_raw_key};
use rustls::pki_types::{CertificateDer, PrivatePkcs8KeyDer, ServerName, SubjectPublicKeyInfoDer, UnixTime};
use rustls::server::danger::{ClientCertVerified, ClientCertVerifier};
use rustls::server::{AlwaysResolvesServerRawPublicKeys, NoServerSessionStorage};
use rustls::sign::CertifiedKey;
use rustls::version::TLS13;
use rustls::{
    CertificateError, ClientConfig, ClientConnection, DigitallySignedStruct, DistinguishedName, ServerConfig,
    ServerConnection, SignatureScheme,
};
use tokio::net::TcpStream;

use crate::zmtp::Role;
use crate::{Channel, KeyPair, PublicKey};

const SETTING_UP: fn() -> &'static str = || "cannot set up TLS";

/// The master's side.
#[derive(Clone)]
pub struct Acceptor(Arc<ServerConfig>);

impl Acceptor {
    pub fn new(own: &KeyPair) -> Result<Acceptor> {
        let (provider, verifier) = provider();
        let mut config = ServerConfig::builder_with_provider(provider)
            .with_protocol_versions(&[&TLS13])
            .context(SETTING_UP)?
            .with_client_cert_verifier(verifier)
            .with_cert_resolver(Arc::new(AlwaysResolvesServerRawPublicKeys::new(certified(own)?)));
        config.send_tls13_tickets = 0;
        config.session_storage = Arc::new(NoServerSessionStorage {});
        Ok(Acceptor(Arc::new(config)))
    }

    pub async fn accept(&self, socket: TcpStream) -> Result<(Channel, PublicKey)> {
        let tls = ServerConnection::new(self.0.clone()).context(SETTING_UP)?;
        Channel::open(socket, Role::Router, tls.into()).await
    }
}

/// The minion's side.
#[derive(Clone)]
pub struct Connector(Arc<ClientConfig>);

impl Connector {
    pub fn new(own: &KeyPair) -> Result<Connector> {
        let (provider, verifier) = provider();
        let mut config = ClientConfig::builder_with_provider(provider)
            .with_protocol_versions(&[&TLS13])
            .context(SETTING_UP)?
            .dangerous()
            .with_custom_certificate_verifier(verifier)
            .with_client_cert_resolver(Arc::new(AlwaysResolvesClientRawPublicKeys::new(certified(own)?)));
        config.enable_sni = false;
        config.resumption = Resumption::disabled();
        Ok(Connector(Arc::new(config)))
    }

    /// The caller must check the master's key before it uses the channel.
    pub async fn connect(&self, socket: TcpStream) -> Result<(Channel, PublicKey)> {
        let unused_name = ServerName::try_from("master").context(SETTING_UP)?;
        let tls = ClientConnection::new(self.0.clone(), unused_name).context(SETTING_UP)?;
        Channel::open(socket, Role::Dealer, tls.into()).await
    }
}

// ring has no post-quantum key exchange, which is all that rustls holds against it.
#[allow(deprecated)]
fn provider() -> (Arc<CryptoProvider>, Arc<AnyEd25519Key>) {
    let provider = CryptoProvider { kx_groups: vec![ring::kx_group::X25519], ..ring::default_provider() };
    let verifier = AnyEd25519Key(provider.signature_verification_algorithms);
    (Arc::new(provider), Arc::new(verifier))
}

fn certified(own: &KeyPair) -> Result<Arc<CertifiedKey>> {
    let signer = ring::sign::any_eddsa_type(&PrivatePkcs8KeyDer::from(own.secret())).context(SETTING_UP)?;
    Ok(Arc::new(CertifiedKey::new(vec![own.public().to_der().into()], signer)))
}

#[derive(Debug)]
struct AnyEd25519Key(WebPkiSupportedAlgorithms);

type Checked<T> = Result<T, rustls::Error>;

fn well_formed(key: &CertificateDer<'_>) -> Checked<()> {
    PublicKey::from_der(key).map(drop).map_err(|_| CertificateError::BadEncoding.into())
}

/// The methods that the two verifier traits have in common.
macro_rules! proof_of_possession {
    () => {
        fn verify_tls12_signature(
            &self,
            _: &[u8],
            _: &CertificateDer<'_>,
            _: &DigitallySignedStruct,
        ) -> Checked<HandshakeSignatureValid> {
            Err(rustls::PeerIncompatible::Tls12NotOfferedOrEnabled.into())
        }

        fn verify_tls13_signature(
            &self,
            message: &[u8],
            key: &CertificateDer<'_>,
            signature: &DigitallySignedStruct,
        ) -> Checked<HandshakeSignatureValid> {
            let key = SubjectPublicKeyInfoDer::from(key.as_ref());
            verify_tls13_signature_with_raw_key(message, &key, signature, &self.0)
        }

        fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
            vec![SignatureScheme::ED25519]
        }

        fn requires_raw_public_keys(&self) -> bool {
            true
        }
    };
}

impl ServerCertVerifier for AnyEd25519Key {
    fn verify_server_cert(
        &self,
        key: &CertificateDer<'_>,
        _: &[CertificateDer<'_>],
        _: &ServerName<'_>,
        _: &[u8],
        _: UnixTime,
    ) -> Checked<ServerCertVerified> {
        well_formed(key).map(|()| ServerCertVerified::assertion())
    }

    proof_of_possession!();
}

impl ClientCertVerifier for AnyEd25519Key {
    fn root_hint_subjects(&self) -> &[DistinguishedName] {
        &[]
    }

    fn verify_client_cert(
        &self,
        key: &CertificateDer<'_>,
        _: &[CertificateDer<'_>],
        _: UnixTime,
    ) -> Checked<ClientCertVerified> {
        well_formed(key).map(|()| ClientCertVerified::assertion())
    }

    proof_of_possession!();
}
