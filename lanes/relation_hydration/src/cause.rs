/// What a store or a policy fails with.
pub type Cause = Box<dyn std::error::Error + Send + Sync>;
