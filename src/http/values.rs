//! The shapes of values in requests. SQL checks the same for its own callers; checking here keeps
//! a bad request out of its neighbours' batch.

mod schemas;
mod stored_json;

use std::collections::BTreeSet;
use std::fmt;
use std::marker::PhantomData;

use chrono::{DateTime, Utc};
use serde::de::value::MapAccessDeserializer;
use serde::de::{self, Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;
use tokio_postgres::types::{Json, Type};

use self::stored_json::check_storable;
use crate::store::feed::MAX_POSITION;
use crate::store::{Arg, time};
use schemars::JsonSchema;

pub const MAX_QUANTITY: i64 = 1_000_000_000;
pub const MAX_HOLD_SECONDS: i64 = 30 * 86_400;
pub const MAX_LINES: usize = 1000;
pub const MAX_SALES_IN_CART: usize = 20;
pub const MAX_IDENTITIES: usize = 10;
pub const MAX_NAME_CHARS: usize = 255;
pub const MAX_NOTE_CHARS: usize = 1000;
pub const MAX_METADATA_BYTES: usize = 16 * 1024;
pub const MAX_DEPTH: usize = 32;

/// An id, SKU, buyer or other name. A JSON integer in its place means its digits.
pub struct Name(pub String);

impl Name {
    pub fn check(text: String) -> Result<Self, &'static str> {
        let fits = !text.is_empty() && (text.len() <= MAX_NAME_CHARS || text.chars().count() <= MAX_NAME_CHARS);
        if fits && text.trim().len() == text.len() && !text.chars().any(char::is_control) {
            return Ok(Self(text));
        }
        Err("must be 1 to 255 characters, without control characters or spaces at the ends")
    }
}

impl<'de> Deserialize<'de> for Name {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        // Raw, because order numbers can be longer than any integer type.
        let raw = <&RawValue>::deserialize(deserializer)?.get();
        let text = if raw.starts_with('"') {
            serde_json::from_str(raw).map_err(|_| de::Error::custom("must be valid Unicode"))?
        } else if raw.trim_start_matches('-').bytes().all(|byte| byte.is_ascii_digit()) {
            raw.to_owned()
        } else {
            return Err(de::Error::custom("must be text"));
        };
        Self::check(text).map_err(de::Error::custom)
    }
}

/// What else counts against a limit as the buyer does. Sorted, and distinct.
pub struct Identities(pub Vec<String>);

impl<'de> Deserialize<'de> for Identities {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let names = Vec::<Name>::deserialize(deserializer)?;
        if names.len() > MAX_IDENTITIES {
            return Err(de::Error::custom(format_args!("must have at most {MAX_IDENTITIES} entries")));
        }
        Ok(Self(names.into_iter().map(|name| name.0).collect::<BTreeSet<_>>().into_iter().collect()))
    }
}

/// A reason or a note.
#[derive(serde::Deserialize)]
#[serde(try_from = "String")]
pub struct Note(pub String);

impl TryFrom<String> for Note {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        if text.chars().count() > MAX_NOTE_CHARS || text.contains('\0') {
            return Err("must be at most 1000 characters, without NUL");
        }
        Ok(Self(text))
    }
}

pub struct Whole<const LEAST: i64, const MOST: i64>(pub i64);
pub type Quantity = Whole<1, MAX_QUANTITY>;
pub type Level = Whole<0, MAX_QUANTITY>;
pub type Delta = Whole<{ -MAX_QUANTITY }, MAX_QUANTITY>;
pub type HoldSeconds = Whole<1, MAX_HOLD_SECONDS>;
pub type HoldCount = Whole<1, 1000>;
pub type QueueLength = Whole<1, 1_000_000>;

impl<'de, const LEAST: i64, const MOST: i64> Deserialize<'de> for Whole<LEAST, MOST> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let raw = <&RawValue>::deserialize(deserializer)?.get();
        // Some serializers write 2 as 2.0.
        let digits = raw
            .split_once('.')
            .filter(|(_, fraction)| fraction.bytes().all(|byte| byte == b'0'))
            .map_or(raw, |(whole, _)| whole);
        Self::parse(digits).map_err(de::Error::custom)
    }
}

impl<const LEAST: i64, const MOST: i64> Whole<LEAST, MOST> {
    pub fn parse(digits: &str) -> Result<Self, String> {
        let number = digits.parse().ok().filter(|number| (LEAST..=MOST).contains(number));
        number.map(Self).ok_or_else(|| format!("must be a whole number from {LEAST} to {MOST}"))
    }
}

/// A position in the feed: a number, or text as in `next` and `sequence`.
pub struct Position(pub i64);

impl Position {
    pub fn parse(digits: &str) -> Result<Self, String> {
        Whole::<0, MAX_POSITION>::parse(digits).map(|number| Self(number.0))
    }
}

impl<'de> Deserialize<'de> for Position {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let raw = <&RawValue>::deserialize(deserializer)?.get().trim_matches('"');
        Self::parse(raw.strip_suffix(".0").unwrap_or(raw)).map_err(de::Error::custom)
    }
}

#[derive(serde::Deserialize)]
#[serde(try_from = "String")]
pub struct Moment(pub DateTime<Utc>);

impl TryFrom<String> for Moment {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        time::parse(&text).map(Self)
    }
}

/// A list of `T` that SQL reads and checks for itself. Here it is only known to be JSON that Postgres can store.
pub struct Entries<T, const LEAST: usize = 1, const MOST: usize = MAX_LINES>(pub Json<Box<RawValue>>, PhantomData<T>);

impl<'de, T, const LEAST: usize, const MOST: usize> Deserialize<'de> for Entries<T, LEAST, MOST> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let raw = Box::<RawValue>::deserialize(deserializer)?;
        check_storable(raw.get()).map_err(de::Error::custom)?;
        Ok(Self(Json(raw), PhantomData))
    }
}

#[derive(serde::Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CartLine {
    pub sku: Name,
    /// Default: 1.
    pub quantity: Option<Quantity>,
    /// Without it, any location serves.
    pub location: Option<Name>,
    /// The sale whose units it is. Null: ordinary stock. Without it, the reservation's.
    #[serde(default, deserialize_with = "nullable")]
    pub sale: Option<Option<Name>>,
}

/// An access code as a buyer types it.
#[derive(serde::Deserialize)]
#[serde(try_from = "String")]
pub struct Code(pub String);

impl TryFrom<String> for Code {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        if text.chars().count() > MAX_NAME_CHARS || text.contains('\0') {
            return Err("must be at most 255 characters, without NUL");
        }
        Ok(Self(text))
    }
}

// A body or a query without fields. A doc comment would be published as its description.
#[derive(serde::Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Nothing {}

pub struct Metadata(pub Box<RawValue>);

impl<'de> Deserialize<'de> for Metadata {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let raw = Box::<RawValue>::deserialize(deserializer)?;
        if check_storable(raw.get()).map_err(de::Error::custom)? > MAX_METADATA_BYTES {
            return Err(de::Error::custom(format_args!("must be at most {MAX_METADATA_BYTES} bytes")));
        }
        Ok(Self(raw))
    }
}

/// Insists on a JSON object, where serde would also fill a struct from an array.
pub struct Object<T>(pub T);

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Object<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Fields<T>(PhantomData<T>);

        impl<'de, T: Deserialize<'de>> Visitor<'de> for Fields<T> {
            type Value = T;

            fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
                formatter.write_str("a JSON object")
            }

            fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<T, A::Error> {
                T::deserialize(MapAccessDeserializer::new(map))
            }
        }
        deserializer.deserialize_map(Fields(PhantomData)).map(Self)
    }
}

/// For a field where null is a value of its own: `None` is absent, and `Some(None)` is null.
pub fn nullable<'de, T: Deserialize<'de>, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<Option<T>>, D::Error> {
    Option::deserialize(deserializer).map(Some)
}

macro_rules! args {
    ($([$($generics:tt)*] $value:ty => $sql:ty, $convert:expr;)*) => {$(
        impl<$($generics)*> Arg for $value {
            type Sql = $sql;
            const TYPE: Type = <$sql>::TYPE;
            fn into_sql(self) -> $sql {
                let convert: fn(Self) -> $sql = $convert;
                convert(self)
            }
        }
    )*};
}

args! {
    [] Name => String, |name| name.0;
    [] Note => String, |note| note.0;
    [] Code => String, |code| code.0;
    [] Metadata => Json<Box<RawValue>>, |metadata| Json(metadata.0);
    [] Moment => DateTime<Utc>, |moment| moment.0;
    [] Position => i64, |position| position.0;
    [const LEAST: i64, const MOST: i64] Whole<LEAST, MOST> => i64, |number| number.0;
    [T, const LEAST: usize, const MOST: usize] Entries<T, LEAST, MOST> => Json<Box<RawValue>>, |entries| entries.0;
    [] Vec<Name> => Vec<String>, |names| names.into_iter().map(|name| name.0).collect();
    [] Vec<Position> => Vec<i64>, |positions| positions.into_iter().map(|position| position.0).collect();
}
