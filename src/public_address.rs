//! Keeps webhooks away from the network that Earmark itself runs in.
//!
//! A name can point anywhere, and somewhere else a moment later. So the rule is applied to the
//! addresses that the client is about to dial: those that it resolves, or the one in the URL.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use url::{Host, Url};

const REFUSAL: &str =
    "leads to a private, loopback or link-local address, which needs EARMARK_WEBHOOK_ALLOW_PRIVATE=true";

/// Parses a webhook's URL, and refuses one that is private on its face. Errors never quote it.
pub fn check_url(url: &str, allow_private: bool) -> Result<Url, String> {
    let url = Url::parse(url).map_err(|error| format!("url is not valid: {error}"))?;
    let is_private = match url.host().filter(|_| matches!(url.scheme(), "http" | "https")) {
        None => return Err("url must be an http or https URL".into()),
        Some(Host::Ipv4(address)) => !is_public(address.into()),
        Some(Host::Ipv6(address)) => !is_public(address.into()),
        Some(Host::Domain(name)) => name.trim_end_matches('.').rsplit('.').next() == Some("localhost"),
    };
    if is_private && !allow_private { Err(format!("url {REFUSAL}")) } else { Ok(url) }
}

/// Resolves names to their public addresses alone.
pub struct PublicOnly;

impl Resolve for PublicOnly {
    fn resolve(&self, name: Name) -> Resolving {
        Box::pin(async move {
            let found = tokio::net::lookup_host((name.as_str(), 0)).await?;
            let public: Vec<SocketAddr> = found.filter(|address| is_public(address.ip())).collect();
            if public.is_empty() {
                return Err(format!("the host's name {REFUSAL}").into());
            }
            Ok(Box::new(public.into_iter()) as Addrs)
        })
    }
}

fn is_public(address: IpAddr) -> bool {
    match address {
        IpAddr::V4(address) => is_public_v4(address),
        IpAddr::V6(address) => is_public_v6(address),
    }
}

fn is_public_v4(address: Ipv4Addr) -> bool {
    let is_special = matches!(
        address.octets(),
        [0 | 224..=255, ..] // this network, multicast and reserved
            | [100, 64..=127, ..] // carrier-grade NAT
            | [192, 0, 0, _] // protocol assignments
            | [192, 88, 99, _] // 6to4 relays
            | [198, 18 | 19, ..] // benchmarking
    );
    !(is_special
        || address.is_private()
        || address.is_loopback()
        || address.is_link_local()
        || address.is_documentation())
}

fn is_public_v6(address: Ipv6Addr) -> bool {
    let inner = |high: u16, low: u16| is_public_v4(Ipv4Addr::from_bits(u32::from(high) << 16 | u32::from(low)));
    match address.segments() {
        // Mapped, NAT64 and 6to4 addresses lead to the IPv4 address inside them.
        [0, 0, 0, 0, 0, 0xffff, high, low] | [0x64, 0xff9b, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => {
            inner(high, low)
        }
        // Protocol assignments, Teredo among them, and documentation.
        [0x2001, ..0x200 | 0xdb8, ..] | [0x3fff, ..0x1000, ..] => false,
        [first, ..] => (0x2000..0x4000).contains(&first),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_global_addresses_are_public() {
        let private = "0.0.0.0 0.1.2.3 10.0.0.1 100.64.0.0 100.127.255.255 127.0.0.1 127.255.255.254 169.254.0.1 172.16.0.0 \
            172.31.255.255 192.0.0.8 192.0.2.1 192.168.1.1 198.19.0.1 203.0.113.9 224.0.0.1 255.255.255.255 :: ::1 ::10.0.0.1 \
            ::ffff:127.0.0.1 ::ffff:169.254.0.1 64:ff9b::10.0.0.1 64:ff9b:1::1 2002:7f00:1:: 2001::1 2001:db8::1 fc00::1 \
            fd12::1 fe80::1 fec0::1 ff02::1";
        let public = "9.255.255.255 11.0.0.0 100.63.255.255 100.128.0.0 172.15.255.255 172.32.0.0 198.20.0.0 223.255.255.255 \
            ::ffff:11.0.0.1 64:ff9b::11.0.0.1 2002:b00:1:: 2001:200::1 2a00::1";
        for (addresses, expected) in [(private, false), (public, true)] {
            for address in addresses.split_whitespace() {
                assert_eq!(is_public(address.parse().unwrap()), expected, "{address}");
            }
        }
    }

    #[test]
    fn a_private_host_is_known_in_every_spelling() {
        let hosts = "127.0.0.1 127.1 2130706433 0x7f.1 0177.0.0.1 %31%32%37.0.0.1 １２７.0.0.1 [::1] [::ffff:7f00:1] 0 \
            localhost LOCALHOST. shop.localhost shop.example@10.0.0.1";
        for url in hosts.split_whitespace().map(|host| format!("http://{host}:81/hook")) {
            assert!(check_url(&url, false).unwrap_err().contains("EARMARK_WEBHOOK_ALLOW_PRIVATE"), "{url}");
            assert!(check_url(&url, true).is_ok(), "{url}");
        }
        assert!(check_url("https://localhost.shop.example/hook", false).is_ok());
        assert!(check_url("ftp://shop.example/", true).is_err());
    }

    #[tokio::test]
    async fn a_name_is_judged_by_its_addresses() {
        let error = PublicOnly.resolve("localhost".parse().unwrap()).await.err().unwrap();
        assert!(error.to_string().contains("EARMARK_WEBHOOK_ALLOW_PRIVATE"), "{error}");
    }
}
