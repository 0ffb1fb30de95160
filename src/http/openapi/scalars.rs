//! The schemas of the values in `values.rs`, from the constants that limit them.

use std::borrow::Cow;
use std::marker::PhantomData;

use utoipa::openapi::schema::{ArrayBuilder, ObjectBuilder, SchemaType, Type};
use utoipa::openapi::{KnownFormat, Ref, RefOr, Schema, SchemaFormat};
use utoipa::{PartialSchema, ToSchema};

use crate::http::values::{
    Identities, MAX_DEPTH, MAX_IDENTITIES, MAX_LINES, MAX_METADATA_BYTES, MAX_NAME_CHARS, MAX_NOTE_CHARS, Metadata,
    Moment, Name, Note, Whole,
};

fn text() -> ObjectBuilder {
    ObjectBuilder::new().schema_type(Type::String)
}

macro_rules! scalars {
    ($($name:ident: $schema:expr;)*) => {$(
        impl ToSchema for $name {}

        impl PartialSchema for $name {
            fn schema() -> RefOr<Schema> {
                $schema.into()
            }
        }
    )*};
}

/// The schema of a body that is a file.
pub struct File;

scalars! {
    File: text().format(Some(SchemaFormat::KnownFormat(KnownFormat::Binary)));
    Name: text().min_length(Some(1)).max_length(Some(MAX_NAME_CHARS));
    Identities: ArrayBuilder::new().items(Name::schema()).max_items(Some(MAX_IDENTITIES));
    Note: text().max_length(Some(MAX_NOTE_CHARS));
    Moment: text().format(Some(SchemaFormat::KnownFormat(KnownFormat::DateTime)));
    Metadata: ObjectBuilder::new()
        .schema_type(SchemaType::AnyValue)
        .description(Some(format!("Any JSON, of at most {MAX_METADATA_BYTES} bytes and {MAX_DEPTH} levels.")));
}

impl<const LEAST: i64, const MOST: i64> ToSchema for Whole<LEAST, MOST> {
    fn name() -> Cow<'static, str> {
        format!("Whole_{LEAST}_{MOST}").into()
    }
}

impl<const LEAST: i64, const MOST: i64> PartialSchema for Whole<LEAST, MOST> {
    fn schema() -> RefOr<Schema> {
        let format = Some(SchemaFormat::KnownFormat(KnownFormat::Int64));
        ObjectBuilder::new().schema_type(Type::Integer).format(format).minimum(Some(LEAST)).maximum(Some(MOST)).into()
    }
}

/// The schema of a list in a request, such as a cart's lines. Use it through an alias.
pub struct Entries<T>(PhantomData<T>);

impl<T: ToSchema> ToSchema for Entries<T> {
    fn name() -> Cow<'static, str> {
        format!("{}Entries", T::name()).into()
    }

    fn schemas(schemas: &mut Vec<(String, RefOr<Schema>)>) {
        schemas.push((T::name().into(), T::schema()));
        T::schemas(schemas);
    }
}

impl<T: ToSchema> PartialSchema for Entries<T> {
    fn schema() -> RefOr<Schema> {
        ArrayBuilder::new().items(Ref::from_schema_name(T::name())).min_items(Some(1)).max_items(Some(MAX_LINES)).into()
    }
}
