//! The designs that are compared.

use clap::ValueEnum;

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Contender {
    Earmark,
    EarmarkTwice,
    ReadThenWrite,
    ForUpdate,
    CompareAndSet,
    ConditionalUpdate,
    AdvisoryLock,
    Buckets,
    SkipLocked,
    GetThenDecr,
    DecrPutBack,
    RedisLock,
    Lua,
    LuaFsync,
    Pipeline,
    /// A batch with the writes of a hold and none of the rules: the most that Earmark's design allows.
    BareBatch,
    /// Grants everything and keeps nothing: the most that axum and the generator allow.
    Ceiling,
}

/// Where a contender keeps its stock.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Store {
    Earmark,
    Postgres,
    Redis(Persistence),
    Nowhere,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Persistence {
    Off,
    FsyncEverySecond,
    FsyncAlways,
}

impl Contender {
    /// Every design that sells stock.
    pub const DESIGNS: [Self; 14] = [
        Self::Earmark,
        Self::ReadThenWrite,
        Self::ForUpdate,
        Self::CompareAndSet,
        Self::ConditionalUpdate,
        Self::AdvisoryLock,
        Self::Buckets,
        Self::SkipLocked,
        Self::GetThenDecr,
        Self::DecrPutBack,
        Self::RedisLock,
        Self::Lua,
        Self::LuaFsync,
        Self::Pipeline,
    ];

    pub fn label(self) -> &'static str {
        match self {
            Self::Earmark => "Earmark",
            Self::EarmarkTwice => "Earmark, two processes",
            Self::ReadThenWrite => "Postgres, read then write",
            Self::ForUpdate => "Postgres, FOR UPDATE",
            Self::CompareAndSet => "Postgres, version compare-and-set",
            Self::ConditionalUpdate => "Postgres, conditional update",
            Self::AdvisoryLock => "Postgres, advisory lock",
            Self::Buckets => "Postgres, stock buckets",
            Self::SkipLocked => "Postgres, a row per unit",
            Self::BareBatch => "Postgres, a bare batch",
            Self::GetThenDecr => "Redis, GET then DECR",
            Self::DecrPutBack => "Redis, DECR with put-back",
            Self::RedisLock => "Redis, SET NX lock",
            Self::Lua => "Redis, Lua, nothing on disk",
            Self::LuaFsync => "Redis, Lua, appendfsync always",
            Self::Pipeline => "Redis, Lua, stream, then Postgres",
            Self::Ceiling => "No store (the ceiling)",
        }
    }

    /// Its name on the command line.
    pub fn name(self) -> String {
        let value = self.to_possible_value().expect("no variant is skipped");
        value.get_name().to_owned()
    }

    pub fn store(self) -> Store {
        match self {
            Self::Earmark | Self::EarmarkTwice => Store::Earmark,
            Self::ReadThenWrite
            | Self::ForUpdate
            | Self::CompareAndSet
            | Self::ConditionalUpdate
            | Self::AdvisoryLock
            | Self::Buckets
            | Self::SkipLocked
            | Self::BareBatch => Store::Postgres,
            Self::GetThenDecr | Self::DecrPutBack | Self::RedisLock | Self::Lua => Store::Redis(Persistence::Off),
            Self::LuaFsync => Store::Redis(Persistence::FsyncAlways),
            Self::Pipeline => Store::Redis(Persistence::FsyncEverySecond),
            Self::Ceiling => Store::Nowhere,
        }
    }

    /// The others are here to show how they go wrong. Two oversell, and DECR can undersell: while
    /// losers keep its counter below zero, nobody gets a unit that was put back.
    pub fn sells_exactly(self) -> bool {
        !matches!(self, Self::ReadThenWrite | Self::GetThenDecr | Self::DecrPutBack)
    }

    /// The numbers of connections to its store that a rival is tried with.
    pub fn pool_sizes(self) -> &'static [usize] {
        match self.store() {
            // It has two batches in flight, whatever its pool.
            Store::Postgres if self == Self::BareBatch => &[],
            Store::Postgres => &[2, 4, 8, 16, 32],
            // Each of these is multiplexed, and so pipelines the commands of all its callers.
            Store::Redis(_) => &[1, 2, 4],
            Store::Earmark | Store::Nowhere => &[],
        }
    }

    /// The pool where there is no sweep. Designs whose commits overlap gain from a larger one.
    pub fn untuned_pool(self) -> usize {
        match self {
            Self::Buckets | Self::SkipLocked => 16,
            _ if self.store() == Store::Postgres => 4,
            _ => 1,
        }
    }
}
