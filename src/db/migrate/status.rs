//! Whether a database's schema is this binary's.

use anyhow::{Context, Result, anyhow};
use refinery::Migration;
use tokio_postgres::GenericClient;

mod embedded {
    refinery::embed_migrations!("migrations");
}

pub const SQL: &str = include_str!(concat!(env!("OUT_DIR"), "/install.sql"));
pub const SQL_CHECKSUM: &str = env!("SQL_CHECKSUM");

/// The package's version as one number, so that no release can forget to raise it.
pub const SQL_REVISION: i32 = part(env!("CARGO_PKG_VERSION_MAJOR")) * 1_000_000
    + part(env!("CARGO_PKG_VERSION_MINOR")) * 1000
    + part(env!("CARGO_PKG_VERSION_PATCH"));

const NO_ACCESS: &str = "this Postgres role has no access to this version of Earmark: the database's owner must run \
    `earmark migrate`, or give the role access with earmark.grant_access()";

const fn part(digits: &str) -> i32 {
    match i32::from_str_radix(digits, 10) {
        Ok(number @ 0..1000) => number,
        _ => panic!("each part of the version must be below 1000"),
    }
}

pub enum SchemaStatus {
    /// It holds no Earmark.
    Empty { migrations: Vec<Migration> },
    /// An earlier release's.
    Older { migrations: Vec<Migration> },
    /// The same version and tables, with another text of `sql/`. No two releases are like that.
    AnotherBuild,
    /// This binary's.
    Current,
}

#[derive(Debug, thiserror::Error)]
#[error("the database's migration V{0} is not this build's: an unreleased build made it, and it cannot be upgraded")]
pub struct Diverged(i32);

#[derive(Debug, thiserror::Error)]
#[error("the data is that of Earmark {}.{}.{}, which is newer than this one ({})",
        .0 / 1_000_000, .0 / 1000 % 1000, .0 % 1000, env!("CARGO_PKG_VERSION"))]
pub struct Newer(i32);

pub fn check_not_newer(revision: i32) -> Result<(), Newer> {
    if revision > SQL_REVISION { Err(Newer(revision)) } else { Ok(()) }
}

impl SchemaStatus {
    pub async fn of(client: &impl GenericClient) -> Result<Self> {
        let mut migrations = embedded::migrations::runner().get_migrations().clone();
        migrations.sort();
        if !is_installed(client).await? {
            return Ok(Self::Empty { migrations });
        }
        let query = "select i.sql_revision, i.sql_checksum, m.versions, m.checksums
                     from earmark_core.installation i,
                          (select array_agg(version::integer) as versions, array_agg(checksum::text) as checksums
                           from earmark_core.migrations) m";
        let row = match may_read_tables(client).await? {
            true => client.query_typed_one(query, &[]).await?,
            false => (client.query_typed_one("select * from earmark_core.installed_version()", &[]).await)
                .map_err(|error| if error.code().is_some() { anyhow!(NO_ACCESS) } else { error.into() })?,
        };
        let (revision, installed): (i32, &str) = (row.try_get(0)?, row.try_get(1)?);
        let (versions, checksums): (Vec<i32>, Vec<&str>) = (row.try_get(2)?, row.try_get(3)?);
        check_not_newer(revision).context("this Earmark cannot use the database")?;

        for (version, checksum) in versions.into_iter().zip(checksums) {
            match migrations.iter().position(|migration| migration.version() == version) {
                Some(index) if migrations[index].checksum().to_string() == checksum => drop(migrations.remove(index)),
                _ => return Err(Diverged(version).into()),
            }
        }
        Ok(if revision < SQL_REVISION || !migrations.is_empty() {
            Self::Older { migrations }
        } else if installed == SQL_CHECKSUM {
            Self::Current
        } else {
            Self::AnotherBuild
        })
    }
}

/// It reads the catalog, since the cache behind `to_regclass` may date from before a wait for a lock.
pub async fn is_installed(client: &impl GenericClient) -> Result<bool> {
    let query =
        "select exists (select from pg_tables where schemaname = 'earmark_core' and tablename = 'installation')";
    Ok(client.query_typed_one(query, &[]).await?.get(0))
}

/// False for a role that only has a grant.
pub async fn may_read_tables(client: &impl GenericClient) -> Result<bool> {
    let query = "select coalesce(bool_and(has_table_privilege(c.oid, 'select')), true)
                 from pg_class c join pg_namespace n on n.oid = c.relnamespace
                 where n.nspname = 'earmark_core' and c.relname = 'installation'";
    Ok(client.query_typed_one(query, &[]).await?.get(0))
}

/// A dump can leave privileges out, and never has roles or the shards of Citus. A grantee may have been dropped.
pub async fn lacks_privileges(client: &impl GenericClient) -> Result<bool> {
    let query = "
        select exists (select from pg_proc p where p.pronamespace = 'earmark'::regnamespace and p.proacl is null)
            or earmark_core.has_stale_grants()
            or (select i.distributed from earmark_core.installation i) and to_regclass('pg_dist_partition') is null";
    Ok(client.query_typed_one(query, &[]).await?.get(0))
}
