//! Says what the figures were measured on.

use std::io::Write;
use std::time::Instant;

use anyhow::Result;

use super::host::Stage;
use super::usage::{megabytes, system_fact};
use crate::sample::Spread;

impl Stage {
    pub async fn describe_machine(&self) -> Result<String> {
        let cores = std::thread::available_parallelism()?;
        let cpu = system_fact("/proc/cpuinfo", "model name");
        let cpu = cpu.as_deref().unwrap_or(std::env::consts::ARCH);
        let memory = megabytes("/proc/meminfo", "MemTotal");
        let memory = memory.map_or(String::new(), |mb| format!("{:.0} GB, ", mb / 1e3));
        let client = self.postgres.target().connect().await?;
        let postgres: String = client.query_one("show server_version", &[]).await?.get(0);
        let postgres = postgres.split(' ').next().unwrap_or_default();
        let redis = match &self.redis_version {
            Some(version) => format!("Redis {version}"),
            None => "redis-server is not installed, so the Redis rows are left out".to_owned(),
        };
        let trial = match self.options.is_trial() {
            true => " A trial run: its figures are not for publication.",
            false => "",
        };
        Ok(format!(
            "{cores} cores ({cpu}) shared by the load generator, the server and the store; \
             {memory}fdatasync {:.2} ms; Postgres {postgres}; {redis}.{trial}",
            self.fdatasync_ms()?
        ))
    }

    fn fdatasync_ms(&self) -> Result<f64> {
        let mut file = tempfile::tempfile_in(self.scratch.path())?;
        file.write_all(&[0; 8192])?;
        let mut times = Vec::new();
        for _ in 0..50 {
            std::os::unix::fs::FileExt::write_all_at(&file, &[1; 8192], 0)?;
            let started = Instant::now();
            file.sync_data()?;
            times.push(started.elapsed().as_secs_f64() * 1000.0);
        }
        Ok(Spread::of(times).median)
    }
}
