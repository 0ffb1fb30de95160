//! libpq's variables that say how safely to connect. Passing over one would connect less safely than was asked.

use std::env::{self, VarError};

use anyhow::{Result, bail, ensure};

/// Each with the parameter that it stands in for.
const HONOURED: [(&str, &str); 7] = [
    ("PGSSLMODE", "sslmode"),
    ("PGSSLROOTCERT", "sslrootcert"),
    ("PGSSLCERT", "sslcert"),
    ("PGSSLKEY", "sslkey"),
    ("PGSSLNEGOTIATION", "sslnegotiation"),
    ("PGCHANNELBINDING", "channel_binding"),
    ("PGGSSENCMODE", "gssencmode"),
];

const UNSUPPORTED: [&str; 6] =
    ["PGSSLCRL", "PGSSLCRLDIR", "PGSSLMINPROTOCOLVERSION", "PGREQUIREAUTH", "PGREQUIREPEER", "PGREQUIRESSL"];

pub struct Variable {
    pub name: &'static str,
    pub parameter: &'static str,
    pub value: String,
}

pub fn read() -> Result<Vec<Variable>> {
    for name in UNSUPPORTED {
        ensure!(env::var_os(name).is_none(), "{name} asks for a check that Earmark cannot make: unset it");
    }
    let mut variables = Vec::new();
    for (name, parameter) in HONOURED {
        match env::var(name) {
            Ok(value) => variables.push(Variable { name, parameter, value }),
            Err(VarError::NotPresent) => {}
            Err(VarError::NotUnicode(_)) => bail!("{name} is not valid UTF-8"),
        }
    }
    Ok(variables)
}
