//! Which proxy leads to a server, by the rules that kubectl has from Go.

use anyhow::{Context, Result};
use http::Uri;
use ipnet::IpNet;
use percent_encoding::percent_decode_str;
use std::net::IpAddr;
use url::{Host, Url};

const SOCKS_PORT: u16 = 1080;

pub struct Proxy {
    pub is_socks: bool,
    /// Without credentials, so it may be shown.
    pub address: Uri,
    pub login: Option<(String, String)>,
}

impl Proxy {
    /// The kubeconfig's `proxy-url` holds whatever the environment says.
    pub fn choose(server: &Url, proxy_url: Option<&str>) -> Result<Option<Self>> {
        Self::choose_with(server, proxy_url, |name| std::env::var(name).ok())
    }

    fn choose_with(
        server: &Url,
        proxy_url: Option<&str>,
        environment: impl Fn(&str) -> Option<String>,
    ) -> Result<Option<Self>> {
        let parse = |text: &str, source: &str| {
            let wrong = || format!("{source} is not an http://, https:// or socks5:// address");
            Self::parse(text).map(Some).with_context(wrong)
        };
        if let Some(text) = proxy_url {
            return parse(text, "the cluster's proxy-url");
        }
        let variable = |name: &str| {
            let names = [name.to_owned(), name.to_lowercase()];
            names.iter().filter_map(|name| environment(name)).find(|value| !value.is_empty())
        };
        let name = if server.scheme() == "https" { "HTTPS_PROXY" } else { "HTTP_PROXY" };
        match variable(name) {
            Some(text) if !is_exempt(server, &variable("NO_PROXY").unwrap_or_default()) => {
                parse(&text, name)
            }
            _ => Ok(None),
        }
    }

    fn parse(text: &str) -> Option<Self> {
        let url = with_scheme(text)?;
        let is_socks = match url.scheme() {
            "http" | "https" => false,
            "socks5" | "socks5h" => true,
            _ => return None,
        };
        let port = url.port_or_known_default().unwrap_or(SOCKS_PORT);
        let address = format!("{}://{}:{port}", url.scheme(), url.host_str()?).parse().ok()?;
        Some(Self { is_socks, address, login: login_of(&url) })
    }
}

/// An address without a scheme means HTTP.
pub fn with_scheme(text: &str) -> Option<Url> {
    let scheme = if text.contains("://") { "" } else { "http://" };
    format!("{scheme}{text}").parse().ok()
}

pub fn login_of(url: &Url) -> Option<(String, String)> {
    let decode = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
    if url.username().is_empty() && url.password().is_none() {
        return None;
    }
    Some((decode(url.username()), decode(url.password().unwrap_or_default())))
}

fn is_exempt(server: &Url, no_proxy: &str) -> bool {
    if is_loopback(server) {
        return true;
    }
    no_proxy.to_lowercase().split(',').any(|entry| exempts(entry.trim(), server))
}

pub fn is_loopback(server: &Url) -> bool {
    ip_of(server).is_some_and(|ip| ip.is_loopback()) || server.host_str() == Some("localhost")
}

fn ip_of(server: &Url) -> Option<IpAddr> {
    match server.host()? {
        Host::Ipv4(ip) => Some(ip.into()),
        Host::Ipv6(ip) => Some(ip.to_canonical()),
        Host::Domain(_) => None,
    }
}

/// An entry that makes no sense exempts nothing.
fn exempts(entry: &str, server: &Url) -> bool {
    if entry == "*" {
        return true;
    }
    let ip = ip_of(server);
    if let Ok(network) = entry.parse::<IpNet>() {
        return ip.is_some_and(|ip| network.contains(&ip));
    }
    let (host, port) = split_port(entry);
    if host.is_empty()
        || port.is_some_and(|port| port.parse().ok() != server.port_or_known_default())
    {
        return false;
    }
    if let Ok(listed) = host.parse::<IpAddr>() {
        return ip == Some(listed.to_canonical());
    }
    let Some(domain) = server.domain() else { return false };
    match host.strip_prefix("*.").or(host.strip_prefix('.')) {
        Some(parent) => domain.ends_with(&format!(".{parent}")),
        None => domain == host || domain.ends_with(&format!(".{host}")),
    }
}

/// An IPv6 address has a port only if it is in brackets.
fn split_port(entry: &str) -> (&str, Option<&str>) {
    let bracketed = entry.strip_prefix('[').and_then(|rest| rest.split_once("]:"));
    let plain = entry.split_once(':').filter(|(_, port)| !port.contains(':'));
    match bracketed.or(plain) {
        Some((host, "")) => (host, None),
        Some((host, port)) => (host, Some(port)),
        None => (entry, None),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chosen(server: &str, proxy_url: Option<&str>, variables: &[(&str, &str)]) -> Option<String> {
        let environment = |name: &str| {
            variables.iter().find(|(key, _)| *key == name).map(|(_, value)| (*value).to_owned())
        };
        let proxy = Proxy::choose_with(&server.parse().unwrap(), proxy_url, environment).unwrap();
        proxy.map(|proxy| proxy.address.to_string())
    }

    #[test]
    fn no_proxy_exempts_what_it_does_in_go() {
        for (server, no_proxy, is_direct) in [
            ("https://api.example.com", "", false),
            ("https://api.example.com", "other.org,", false),
            ("https://api.example.com", ", other.org , EXAMPLE.com,", true),
            ("https://example.com", "example.com", true),
            ("https://example.com", ".example.com", false),
            ("https://api.example.com", "*.example.com", true),
            ("https://badexample.com", "example.com", false),
            ("https://example.com", "example.com:443", true),
            ("https://example.com:6443", "example.com:443", false),
            ("https://example.com", "a,*", true),
            ("https://example.com", "<local>,10.*,:443,/", false),
            ("https://10.1.2.3", "10.0.0.0/8", true),
            ("https://10.1.2.3", "10.1.2.3:443", true),
            ("https://10.1.2.3", "2.3", false),
            ("https://[fd00::1]", "fd00::1", true),
            ("https://[fd00::1]", "[fd00::1]:443", true),
            ("https://[fd00::1]", "fd00::/8", true),
            ("https://localhost:6443", "", true),
            ("https://127.0.0.2", "", true),
            ("https://[::1]", "", true),
        ] {
            let variables = [("HTTPS_PROXY", "proxy:3128"), ("no_proxy", no_proxy)];
            let proxy = chosen(server, None, &variables);
            assert_eq!(proxy.is_none(), is_direct, "{server} with {no_proxy}");
        }
    }

    #[test]
    fn each_scheme_has_its_variable_and_proxy_url_beats_both() {
        let variables = [("HTTPS_PROXY", ""), ("https_proxy", "a"), ("HTTP_PROXY", "socks5://b")];
        assert_eq!(chosen("https://x", None, &variables).unwrap(), "http://a:80/");
        assert_eq!(chosen("http://x", None, &variables).unwrap(), "socks5://b:1080/");
        assert_eq!(chosen("https://x", None, &variables[2..]), None);
        let own = chosen("https://localhost", Some("https://me:secret@c"), &[("NO_PROXY", "*")]);
        assert_eq!(own.unwrap(), "https://c:443/");
    }
}
