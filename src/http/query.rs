//! Reads a query string into a struct, whose fields are each a `Param`, or a `Vec` of them.

use std::str::FromStr;

use aide::OperationInput;
use aide::generate::GenContext;
use aide::openapi::Operation;
use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use schemars::JsonSchema;
use serde::de::{self, DeserializeOwned};
use serde::{Deserialize, Deserializer};

use super::openapi;
use super::values::{Moment, Name, Nothing, Whole};
use crate::store::{Arg, Error};

const NO_VALUE: &str = "has no value: give one, or leave it out";

pub struct Query<T>(pub T);
pub type NoQuery = Query<Nothing>;

impl<T: DeserializeOwned, S: Sync> FromRequestParts<S> for Query<T> {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Error> {
        parse(pairs(parts)).map(Self)
    }
}

impl<T: JsonSchema> OperationInput for Query<T> {
    fn operation_input(context: &mut GenContext, operation: &mut Operation) {
        openapi::input::query::<T>(context, operation);
    }
}

/// Each `name=value`, still encoded. A loop over pages begins with an empty cursor, which is as good as none.
pub fn pairs(parts: &Parts) -> impl Iterator<Item = &str> {
    parts.uri.query().unwrap_or_default().split('&').filter(|pair| !["", "after", "after="].contains(pair))
}

pub fn parse<'a, T: DeserializeOwned>(pairs: impl Iterator<Item = &'a str>) -> Result<T, Error> {
    let pairs: Vec<&str> = pairs.collect();
    let fault = |name: &str, fault: &str| Error::invalid(format!("the query parameter `{name:.255}` {fault:.600}"));
    // `?dry_run` is true, but `?dry_run=` is a variable that a script forgot to set.
    if let Some((name, _)) = pairs.iter().filter_map(|pair| pair.split_once('=')).find(|(_, value)| value.is_empty()) {
        return Err(fault(name, NO_VALUE));
    }
    let query = pairs.join("&");
    serde_path_to_error::deserialize(serde_html_form::Deserializer::from_bytes(query.as_bytes())).map_err(|error| {
        let name = error.path().iter().next().map(ToString::to_string).unwrap_or_default();
        match error.inner().to_string() {
            message if message.starts_with("unknown field") => fault(&name, "is unknown"),
            message if message.starts_with("unsupported") => fault(&name, "is given more than once"),
            message => fault(&name, &message),
        }
    })
}

#[derive(JsonSchema)]
#[schemars(transparent, inline)]
pub struct Param<T>(pub T);

/// A value that a query can carry as text. An error goes on from the parameter's name.
pub trait FromQuery: Sized {
    /// What a name without `=` means.
    const BARE: Option<Self> = None;
    fn from_query(text: String) -> Result<Self, String>;
}

impl<'de, T: FromQuery> Deserialize<'de> for Param<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = String::deserialize(deserializer)?;
        let value = if text.is_empty() { T::BARE.ok_or_else(|| NO_VALUE.into()) } else { T::from_query(text) };
        value.map(Self).map_err(de::Error::custom)
    }
}

impl<T: Arg> Arg for Param<T> {
    type Sql = T::Sql;
    const TYPE: tokio_postgres::types::Type = T::TYPE;
    fn into_sql(self) -> T::Sql {
        self.0.into_sql()
    }
}

/// Anything else that can be parsed from text.
#[derive(JsonSchema)]
#[schemars(transparent, inline, bound = "")]
pub struct Parsed<T>(#[schemars(with = "String")] pub T);

impl<T: FromStr<Err = String>> FromQuery for Parsed<T> {
    fn from_query(text: String) -> Result<Self, String> {
        text.parse().map(Self).map_err(|fault| format!("is wrong: {fault}"))
    }
}

impl FromQuery for String {
    fn from_query(text: String) -> Result<Self, String> {
        Ok(text)
    }
}

impl FromQuery for Name {
    fn from_query(text: String) -> Result<Self, String> {
        Ok(Self::check(text)?)
    }
}

impl<const LEAST: i64, const MOST: i64> FromQuery for Whole<LEAST, MOST> {
    fn from_query(text: String) -> Result<Self, String> {
        Self::parse(&text)
    }
}

impl FromQuery for bool {
    const BARE: Option<Self> = Some(true);

    fn from_query(text: String) -> Result<Self, String> {
        match text.to_ascii_lowercase().as_str() {
            "true" | "1" => Ok(true),
            "false" | "0" => Ok(false),
            _ => Err("must be true or false".into()),
        }
    }
}

impl FromQuery for Moment {
    /// An offset's `+` that was not percent-encoded arrives as a space.
    fn from_query(text: String) -> Result<Self, String> {
        Ok(Self::try_from(text.clone()).or_else(|_| Self::try_from(text.replace(' ', "+")))?)
    }
}
