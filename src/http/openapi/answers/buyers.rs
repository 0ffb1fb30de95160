use utoipa::ToSchema;

use crate::http::values::Moment;

/// A buyer whose new reservations are refused.
#[derive(ToSchema)]
#[schema(examples(json!({
    "buyer": "u-7", "reason": "resells", "blocked_at": "2027-03-01T02:04:00Z", "blocked_by": "key:support/4"
})))]
pub struct BlockedBuyer {
    buyer: String,
    #[schema(required)]
    reason: Option<String>,
    blocked_at: Moment,
    blocked_by: String,
    /// After a `PUT`: whether the block is new.
    #[schema(nullable = false)]
    created: Option<bool>,
}

#[derive(ToSchema)]
#[schema(examples(json!({"buyer": "u-7"})))]
pub struct UnblockedBuyer {
    buyer: String,
}
