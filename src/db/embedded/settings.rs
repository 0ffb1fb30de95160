//! The server's settings, written afresh at each start.

use anyhow::{Result, ensure};
use nix::libc;

/// The text of `earmark.conf`. Later lines win, so `extra` overrides the defaults.
pub fn render(extra: &[(&str, &str)]) -> Result<String> {
    let memory_mb = memory_bytes() >> 20;
    let shared_buffers = format!("{}MB", (memory_mb / 8).clamp(32, 4096));
    let effective_cache_size = format!("{}MB", (memory_mb / 2).max(64));
    let defaults = [
        ("listen_addresses", ""),
        ("fsync", "on"),
        ("synchronous_commit", "on"),
        ("full_page_writes", "on"),
        ("max_connections", "200"),
        ("shared_buffers", &shared_buffers),
        ("effective_cache_size", &effective_cache_size),
        ("work_mem", "8MB"),
        // A checkpoint in the middle of a rush costs latency.
        ("max_wal_size", "4GB"),
        ("checkpoint_timeout", "15min"),
        ("random_page_cost", "1.1"),
        // Compiling takes longer than any of Earmark's statements.
        ("jit", "off"),
        // Hot rows leave dead versions quickly.
        ("autovacuum_naptime", "10s"),
        ("autovacuum_vacuum_cost_limit", "2000"),
        // By default a user's new tables would land in the schema of the user's name, which grantees can read.
        ("search_path", "public, earmark"),
        // The one zone that Postgres knows without tzdata.
        ("timezone", "GMT"),
        ("log_timezone", "GMT"),
        ("log_checkpoints", "off"),
        ("log_lock_waits", "on"),
        // Parameters may hold buyers' data and secrets.
        ("log_parameter_max_length", "0"),
    ];
    let mut text = "# Earmark rewrites this file. Override it with ALTER SYSTEM.\n".to_owned();
    for (name, value) in defaults.iter().chain(extra) {
        let plain = |c: char| c.is_ascii_alphanumeric() || "_.".contains(c);
        ensure!(name.chars().all(plain), "{name:?} is not a setting's name");
        let value = value.replace('\\', "\\\\").replace('\'', "''");
        text += &format!("{name} = '{}'\n", value.replace('\n', "\\n"));
    }
    Ok(text)
}

/// The machine's memory, or the container's limit where that is lower.
fn memory_bytes() -> u64 {
    // SAFETY: sysconf only reads system constants.
    let [pages, page_bytes] = [libc::_SC_PHYS_PAGES, libc::_SC_PAGESIZE].map(|name| unsafe { libc::sysconf(name) });
    let machine = pages.max(0) as u64 * page_bytes.max(0) as u64;
    ["memory.max", "memory/memory.limit_in_bytes"]
        .iter()
        .filter_map(|file| std::fs::read_to_string(format!("/sys/fs/cgroup/{file}")).ok())
        .filter_map(|limit| limit.trim().parse().ok())
        .fold(machine, u64::min)
}
