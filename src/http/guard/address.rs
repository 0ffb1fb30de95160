//! Where a request comes from.

use std::net::{IpAddr, Ipv6Addr, SocketAddr};

use axum::extract::ConnectInfo;
use axum::http::request::Parts;
use ipnet::IpNet;

/// Each proxy appends its own peer to `X-Forwarded-For`, so the list is believed from the right,
/// for as long as the hop that wrote the entry is trusted. What lies further left, anyone can write.
pub fn client(parts: &Parts, trusted: &[IpNet]) -> Option<IpAddr> {
    let mut client = parts.extensions.get::<ConnectInfo<SocketAddr>>()?.ip().to_canonical();
    let lines = parts.headers.get_all("x-forwarded-for").iter().rev();
    let mut hops = lines.flat_map(|line| line.as_bytes().rsplit(|byte| *byte == b','));
    while trusted.iter().any(|range| range.contains(&client))
        && let Some(hop) = hops.next().and_then(parse)
    {
        client = hop;
    }
    Some(client)
}

/// Some proxies add the port.
fn parse(hop: &[u8]) -> Option<IpAddr> {
    let hop = str::from_utf8(hop).ok()?.trim();
    let address = hop.trim_matches(['[', ']']).parse().or_else(|_| hop.parse().map(|socket: SocketAddr| socket.ip()));
    address.ok().map(|address| address.to_canonical())
}

/// One IPv6 subscriber has a whole /64 to choose from.
pub fn network(address: IpAddr) -> IpAddr {
    match address {
        IpAddr::V4(_) => address,
        IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
    }
}

#[cfg(test)]
mod tests {
    use axum::http::Request;

    use super::*;

    #[test]
    fn the_client_is_the_first_untrusted_hop_from_the_right() {
        let trusted = ["10.0.0.0/8".parse().unwrap()];
        let cases: [(&str, &[&[u8]], &str); 10] = [
            ("192.0.2.1:1", &[b"198.51.100.1"], "192.0.2.1"),
            ("10.0.0.1:1", &[], "10.0.0.1"),
            ("10.0.0.1:1", &[b"203.0.113.9, 198.51.100.1, 10.0.0.2"], "198.51.100.1"),
            ("10.0.0.1:1", &[b"203.0.113.9", b"198.51.100.1", b"10.0.0.2"], "198.51.100.1"),
            ("10.0.0.1:1", &[b"\xff, 198.51.100.1"], "198.51.100.1"),
            ("10.0.0.1:1", &[b"203.0.113.9, unknown"], "10.0.0.1"),
            ("10.0.0.1:1", &[b"198.51.100.1:4711"], "198.51.100.1"),
            ("10.0.0.1:1", &[b"[2001:db8:1:2:3::4]:4711"], "2001:db8:1:2::"),
            ("10.0.0.1:1", &[b"::ffff:198.51.100.1"], "198.51.100.1"),
            ("[::ffff:10.0.0.1]:1", &[b"198.51.100.1"], "198.51.100.1"),
        ];
        for (peer, lines, expected) in cases {
            let request = Request::builder().extension(ConnectInfo(peer.parse::<SocketAddr>().unwrap()));
            let request = lines.iter().fold(request, |request, line| request.header("x-forwarded-for", *line));
            let (parts, ()) = request.body(()).unwrap().into_parts();
            assert_eq!(client(&parts, &trusted).map(network), expected.parse().ok(), "{peer} {lines:?}");
        }
    }
}
