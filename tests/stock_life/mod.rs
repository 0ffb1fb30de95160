//! The whole life of stock, from HTTP and from psql.
