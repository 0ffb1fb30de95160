//! Finds Postgres's programs.

use std::env;
use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, anyhow, bail, ensure};

use super::download;
use super::folder::Folder;

const OLDEST_MAJOR: u32 = 15;
const BIN_VARIABLE: &str = "EARMARK_POSTGRES_BIN";
const COPIES: &str = "/var/cache/earmark";
const INSTALL: &str = "install Postgres 15 or later (`apt install postgresql`, `dnf install \
    postgresql-server` or `brew install postgresql@18`), or set DATABASE_URL to a running server";

const DOWNLOAD_NEEDS: &str = match cfg!(target_os = "macos") {
    true => "Homebrew's OpenSSL (`brew install openssl@3`)",
    false => "libxml2.so.2 (`apt install libxml2`, `dnf install libxml2`)",
};

/// Folders that hold a folder for each version, and how those folders' names begin.
const VERSIONED_PLACES: &[(&str, &str)] = &[
    ("/usr/lib/postgresql", ""),
    ("/usr", "pgsql-"),
    ("/usr/local", "pgsql"),
    ("/opt/homebrew/opt", "postgresql"),
    ("/usr/local/opt", "postgresql"),
    ("/home/linuxbrew/.linuxbrew/opt", "postgresql"),
    ("/Applications/Postgres.app/Contents/Versions", ""),
    ("/Library/PostgreSQL", ""),
];

/// The bin folder of a Postgres that can serve `folder`, whose files may need one major version.
pub fn choose(folder: &Folder, needed: Option<u32>) -> Result<PathBuf> {
    let setting = env::var_os(BIN_VARIABLE).filter(|value| !value.is_empty());
    match setting {
        Some(value) if value == "download" => {}
        Some(value) => {
            let dir = std::path::absolute(value)?;
            check(folder, &dir, needed).with_context(|| format!("{BIN_VARIABLE} names {}", dir.display()))?;
            return Ok(dir);
        }
        None => {
            // Data that was made under the setting goes on opening without it.
            let last_used = needed.and_then(|_| folder.recorded_bin_dir().ok());
            if let Some(dir) = installed().chain(last_used).find(|dir| check(folder, dir, needed).is_ok()) {
                return Ok(dir);
            }
        }
    }
    for release in subfolders(&download::releases_dir(folder), "postgresql-") {
        if let Ok(dir) = use_release(folder, &release, needed) {
            return Ok(dir);
        }
    }
    if let Some(major) = needed.filter(|&major| major != download::MAJOR) {
        bail!(version_is_gone(folder, major));
    }
    let release = download::fetch(folder).with_context(|| match needed {
        Some(major) => format!("{}\nIt could not be downloaded either", version_is_gone(folder, major)),
        None => format!("no Postgres was found or could be downloaded; {INSTALL}"),
    })?;
    use_release(folder, &release, needed).map_err(|cause| {
        anyhow!("Postgres was downloaded, but cannot run here: {cause:#}\nIt needs {DOWNLOAD_NEEDS}. Or {INSTALL}")
    })
}

fn version_is_gone(folder: &Folder, major: u32) -> String {
    let path = folder.path.to_string_lossy().replace('\'', r"'\''");
    format!(
        "the data needs Postgres {major}, which was not found. Nothing is lost.\n\
         To go on as before, install that version (`apt install postgresql-{major}`, `brew install \
         postgresql@{major}`), or set {BIN_VARIABLE} to its bin folder.\n\
         To move to a later one, do that first, unless you have a backup, and then:\n  \
         earmark backup earmark.backup\n  \
         mv '{path}' '{path}-{major}'\n  \
         {BIN_VARIABLE}=<the later one's bin folder, or download> earmark restore earmark.backup\n  \
         earmark resume"
    )
}

pub fn find_psql(preferred: Option<&Path>) -> Result<PathBuf> {
    (clients("psql", preferred).next())
        .context("psql was not found; install it (`apt install postgresql-client`, `brew install libpq`)")
}

/// `pg_dump` or `pg_restore` for a server of that version. An earlier one refuses the server, and what
/// a later one writes may not load into it.
pub fn find_tool(name: &str, major: u32, preferred: Option<&Path>) -> Result<PathBuf> {
    clients(name, preferred).find(|tool| major_of(Command::new(tool)).is_ok_and(|own| own == major)).with_context(
        || {
            format!(
                "the {name} of Postgres {major} was not found; install it (`apt install postgresql-client-{major}`), \
             or set {BIN_VARIABLE} to its bin folder"
            )
        },
    )
}

fn clients(name: &str, preferred: Option<&Path>) -> impl Iterator<Item = PathBuf> {
    let setting = env::var_os(BIN_VARIABLE).map(PathBuf::from);
    (preferred.map(Path::to_owned).into_iter())
        .chain(setting.filter(|dir| dir.is_absolute()))
        .chain(installed())
        .map(move |dir| dir.join(name))
        .filter(|program| program.is_file())
}

/// Bin folders that may hold a Postgres, best first.
fn installed() -> impl Iterator<Item = PathBuf> {
    let path = env::var_os("PATH").unwrap_or_default();
    let on_path: Vec<_> = env::split_paths(&path).filter(|dir| dir.is_absolute()).collect();
    let from_pg_config = std::iter::once_with(|| {
        let output = Command::new("pg_config").arg("--bindir").output().ok()?;
        let dir = String::from_utf8(output.stdout).ok()?;
        output.status.success().then(|| PathBuf::from(dir.trim()))
    });
    let usual = VERSIONED_PLACES
        .iter()
        .flat_map(|(parent, prefix)| subfolders(Path::new(parent), prefix))
        .map(|dir| dir.join("bin"));
    // A link on PATH leads to the folder where the other programs are too.
    let behind_link = |dir: &PathBuf| Some(dir.join("postgres").canonicalize().ok()?.parent()?.to_owned());
    (on_path.into_iter())
        .flat_map(move |dir| [behind_link(&dir), Some(dir)])
        .chain(from_pg_config)
        .flatten()
        .chain(usual)
}

/// Highest version first.
fn subfolders(parent: &Path, prefix: &str) -> Vec<PathBuf> {
    let mut found: Vec<_> = (parent.read_dir().into_iter().flatten().flatten())
        .filter(|entry| entry.file_name().to_string_lossy().starts_with(prefix))
        .map(|entry| entry.path())
        .collect();
    found.sort_by(|a, b| b.cmp(a));
    found
}

/// Runs the server's program as its account would, which also shows up missing libraries.
fn check(folder: &Folder, dir: &Path, needed: Option<u32>) -> Result<()> {
    for program in ["postgres", "initdb"] {
        ensure!(dir.join(program).is_file(), "it has no `{program}`");
    }
    let major = major_of(folder.account.command(dir.join("postgres")))
        .with_context(|| format!("user {} cannot run its `postgres`", folder.account.uid))?;
    ensure!(major >= OLDEST_MAJOR, "it is Postgres {major}; Earmark needs {OLDEST_MAJOR} or later");
    if let Some(needed) = needed {
        ensure!(major == needed, "it is Postgres {major}, and {}", version_is_gone(folder, needed));
    }
    Ok(())
}

fn major_of(mut program: Command) -> Result<u32> {
    let output = program.arg("--version").output()?;
    String::from_utf8_lossy(&output.stdout)
        .split(|c: char| !c.is_ascii_digit())
        .find_map(|digits| digits.parse().ok())
        .with_context(|| String::from_utf8_lossy(&output.stderr).trim().to_owned())
}

/// Postgres finds its own files by their real path, so a download that the server's account cannot
/// reach runs from a copy that it can.
fn use_release(folder: &Folder, release: &Path, needed: Option<u32>) -> Result<PathBuf> {
    let mut root = release.to_owned();
    if !folder.reachable {
        withdraw_copy(folder);
        root = Path::new(COPIES).join(folder.tag(""));
        fs::create_dir_all(COPIES)
            .and_then(|()| fs::set_permissions(COPIES, Permissions::from_mode(0o755)))
            .and_then(|()| copy_tree(release, &root))
            .with_context(|| format!("cannot copy Postgres to {COPIES}"))?;
    }
    let dir = root.join("bin");
    check(folder, &dir, needed).inspect_err(|_| withdraw_copy(folder))?;
    Ok(dir)
}

pub fn withdraw_copy(folder: &Folder) {
    if !folder.reachable {
        // There is none where an installed Postgres served.
        let _ = fs::remove_dir_all(Path::new(COPIES).join(folder.tag("")));
        let _ = fs::remove_dir(COPIES);
    }
}

fn copy_tree(from: &Path, to: &Path) -> std::io::Result<()> {
    if from.is_symlink() {
        return symlink(from.read_link()?, to);
    }
    if from.is_file() {
        return fs::copy(from, to).map(drop);
    }
    fs::create_dir_all(to)?;
    fs::set_permissions(to, Permissions::from_mode(0o755))?;
    from.read_dir()?.try_for_each(|entry| {
        let name = entry?.file_name();
        copy_tree(&from.join(&name), &to.join(&name))
    })
}
