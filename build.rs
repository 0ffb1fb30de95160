//! Joins the files of `sql/` into the one script that the installer runs.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=sql");
    println!("cargo::rerun-if-changed=migrations");
    // A file that is added to the console must be embedded too.
    println!("cargo::rerun-if-changed=src/console");

    let order = fs::read_to_string("sql/order.txt")?;
    let mut files: Vec<PathBuf> = Vec::new();
    for entry in order.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        for file in sql_files(&Path::new("sql").join(entry))? {
            if !files.contains(&file) {
                files.push(file);
            }
        }
    }
    if let Some(missed) = sql_files(Path::new("sql"))?.iter().find(|file| !files.contains(file)) {
        return Err(io::Error::other(format!("sql/order.txt leaves out {}", missed.display())));
    }

    let mut script = String::new();
    for file in files {
        script += &fs::read_to_string(file)?.replace("\r\n", "\n");
    }
    println!("cargo::rustc-env=SQL_CHECKSUM={:016x}", checksum(&script));
    let out_dir = env::var_os("OUT_DIR").ok_or_else(|| io::Error::other("OUT_DIR is not set"))?;
    fs::write(Path::new(&out_dir).join("install.sql"), script)
}

/// FNV-1a. It only tells builds apart, and unlike the standard library's hash it never changes.
fn checksum(text: &str) -> u64 {
    text.bytes().fold(0xcbf2_9ce4_8422_2325, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3))
}

fn sql_files(path: &Path) -> io::Result<Vec<PathBuf>> {
    if !fs::metadata(path)?.is_dir() {
        let is_sql = path.extension().is_some_and(|extension| extension == "sql");
        return Ok(is_sql.then(|| path.to_owned()).into_iter().collect());
    }
    let mut files = Vec::new();
    for entry in fs::read_dir(path)? {
        files.extend(sql_files(&entry?.path())?);
    }
    files.sort();
    Ok(files)
}
