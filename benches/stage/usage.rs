//! The CPU and the memory that processes use, from Linux's `/proc`. Elsewhere everything is `None`.

use nix::unistd::{SysconfVar, sysconf};

/// Of a process and its children, those that have ended included.
pub fn cpu_seconds(pid: u32) -> Option<f64> {
    let ticks = cpu_ticks(pid)? + children(pid)?.into_iter().filter_map(cpu_ticks).sum::<u64>();
    Some(ticks as f64 / sysconf(SysconfVar::CLK_TCK).ok()?? as f64)
}

fn cpu_ticks(pid: u32) -> Option<u64> {
    let stat = std::fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
    // After the name, which may have spaces, come eleven fields and then utime, stime, cutime and cstime.
    let (_, fields) = stat.rsplit_once(')')?;
    fields.split_whitespace().skip(11).take(4).map(|ticks| ticks.parse::<u64>().ok()).sum()
}

pub fn children(pid: u32) -> Option<Vec<u32>> {
    let list = std::fs::read_to_string(format!("/proc/{pid}/task/{pid}/children")).ok()?;
    list.split_whitespace().map(|child| child.parse().ok()).collect()
}

pub fn peak_resident_megabytes(pid: u32) -> Option<f64> {
    megabytes(&format!("/proc/{pid}/status"), "VmHWM")
}

/// Without shared memory, which for a Postgres backend is every buffer that it has touched.
pub fn private_megabytes(pid: u32) -> Option<f64> {
    megabytes(&format!("/proc/{pid}/status"), "RssAnon")
}

pub fn megabytes(file: &str, name: &str) -> Option<f64> {
    let kibibytes: f64 = system_fact(file, name)?.strip_suffix(" kB")?.parse().ok()?;
    Some(kibibytes * 1024.0 / 1e6)
}

/// A value from one of Linux's `name: value` files.
pub fn system_fact(file: &str, name: &str) -> Option<String> {
    let text = std::fs::read_to_string(file).ok()?;
    let line = text.lines().find(|line| line.starts_with(name))?;
    Some(line.split_once(':')?.1.trim().to_owned())
}
