//! The values' schemas, from the constants that limit them.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};

use super::*;

macro_rules! schemas {
    ($([$($generics:tt)*] $value:ty: |$generator:pat_param| $schema:tt;)*) => {$(
        impl<$($generics)*> JsonSchema for $value {
            fn inline_schema() -> bool {
                true
            }

            fn schema_name() -> Cow<'static, str> {
                std::any::type_name::<Self>().into()
            }

            fn json_schema($generator: &mut SchemaGenerator) -> Schema {
                json_schema!($schema)
            }
        }
    )*};
}

schemas! {
    [] Name: |_| {"type": "string", "minLength": 1, "maxLength": MAX_NAME_CHARS};
    [] Note: |_| {"type": "string", "maxLength": MAX_NOTE_CHARS};
    [] Code: |_| {"type": "string", "maxLength": MAX_NAME_CHARS};
    [] Moment: |_| {"type": "string", "format": "date-time"};
    [] Identities: |g| {"type": "array", "items": g.subschema_for::<Name>(), "maxItems": MAX_IDENTITIES};
    [] Metadata: |_| {};
    [const LEAST: i64, const MOST: i64] Whole<LEAST, MOST>: |_| {
        "type": "integer", "format": "int64", "minimum": LEAST, "maximum": MOST
    };
    [T: JsonSchema, const LEAST: usize, const MOST: usize] Entries<T, LEAST, MOST>: |g| {
        "type": "array", "items": g.subschema_for::<T>(), "minItems": LEAST, "maxItems": MOST
    };
}

/// It has a name, or generators would make a type of each use.
impl JsonSchema for Position {
    fn schema_name() -> Cow<'static, str> {
        "FeedPosition".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let number = generator.subschema_for::<Whole<0, MAX_POSITION>>();
        json_schema!({"oneOf": [number, {"type": "string", "pattern": "^[0-9]+$"}]})
    }
}
