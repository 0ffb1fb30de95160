//! The flags for origins, proxies and rate limits.

use std::net::IpAddr;

use clap::{Args, Command, FromArgMatches};
use ipnet::IpNet;

use super::limiter::Limit;

#[derive(Args, Clone)]
#[group(id = "guard")]
pub struct Settings {
    /// The origins whose pages may call with buyer tokens, such as https://shop.example, separated by commas
    #[arg(long, env = "EARMARK_CORS_ORIGINS", value_name = "ORIGINS", value_delimiter = ',', value_parser = origin)]
    pub(super) cors_origins: Vec<String>,
    /// The proxies whose X-Forwarded-For is believed: addresses or CIDR ranges, separated by commas
    #[arg(long, env = "EARMARK_TRUSTED_PROXIES", value_name = "RANGES", value_delimiter = ',', value_parser = range)]
    pub(super) trusted_proxies: Vec<IpNet>,
    /// Requests that one buyer's tokens may make: REQUESTS/SECONDS, or off
    #[arg(long, env = "EARMARK_BUYER_RATE_LIMIT", value_name = "LIMIT", default_value = "200/10")]
    pub(super) buyer_rate_limit: Limit,
    /// Requests with buyer tokens from one address (IPv6: one /64)
    #[arg(long, env = "EARMARK_ADDRESS_RATE_LIMIT", value_name = "LIMIT", default_value = "30000/10")]
    pub(super) address_rate_limit: Limit,
    /// Requests with an invalid token or key from one address
    #[arg(long, env = "EARMARK_INVALID_RATE_LIMIT", value_name = "LIMIT", default_value = "200/10")]
    pub(super) invalid_rate_limit: Limit,
    /// Wrong access codes that one buyer's tokens may try
    #[arg(long, env = "EARMARK_CODE_RATE_LIMIT", value_name = "LIMIT", default_value = "10/60")]
    pub(super) code_rate_limit: Limit,
    /// Requests with one API key
    #[arg(long, env = "EARMARK_KEY_RATE_LIMIT", value_name = "LIMIT", default_value = "off")]
    pub(super) key_rate_limit: Limit,
    /// How long a proof-of-work challenge can be used
    #[arg(long, env = "EARMARK_CHALLENGE_SECONDS", value_name = "SECONDS", default_value_t = 300,
          value_parser = clap::value_parser!(i64).range(1..=3600))]
    pub(super) challenge_seconds: i64,
}

impl Default for Settings {
    /// The flags' defaults, whatever the environment says.
    fn default() -> Self {
        let flags = Self::augment_args(Command::new("earmark")).mut_args(|flag| flag.env(None));
        Self::from_arg_matches(&flags.get_matches_from(["earmark"])).expect("every flag has a default")
    }
}

/// In the form that browsers send.
fn origin(text: &str) -> Result<String, &'static str> {
    let url = url::Url::parse(text.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let origin = url.as_ref().map(|url| url.origin().ascii_serialization());
    origin
        .filter(|origin| !origin.contains('*') && url.is_some_and(|url| url.as_str() == format!("{origin}/")))
        .ok_or("must be an origin such as https://shop.example, without a path or a wildcard")
}

fn range(text: &str) -> Result<IpNet, &'static str> {
    let text = text.trim();
    let single = |_| text.parse::<IpAddr>().map(|address| address.to_canonical().into());
    text.parse().or_else(single).map_err(|_| "must be an address or a CIDR range, such as 10.0.0.0/8")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn origins_are_normalised_and_nothing_wider_is_taken() {
        assert_eq!(origin(" HTTPS://Shop.Example:443/").as_deref(), Ok("https://shop.example"));
        assert_eq!(origin("http://localhost:3000").as_deref(), Ok("http://localhost:3000"));
        for text in ["*", "null", "shop.example", "https://*.example", "https://a.example/b", "https://u@a.example"] {
            assert!(origin(text).is_err(), "{text}");
        }
    }

    #[test]
    fn by_default_only_keys_have_no_limit() {
        let settings = Settings::default();
        assert!(settings.key_rate_limit == Limit::Off && settings.buyer_rate_limit != Limit::Off);
    }
}
