use crate::{Cause, Memory};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Allowed,
    Forbidden,
}

/// Decides who may see a memory. An error fails the whole call.
pub trait Policy {
    fn judge(&self, memory: &Memory) -> Result<Access, Cause>;
}

impl<F: Fn(&Memory) -> Result<Access, Cause>> Policy for F {
    fn judge(&self, memory: &Memory) -> Result<Access, Cause> {
        self(memory)
    }
}

/// The default policy. With no list every scope is allowed; with an empty one, none is.
#[derive(Clone, Debug, Default)]
pub struct AllowedScopes(pub Option<Vec<String>>);

impl AllowedScopes {
    pub fn any() -> Self {
        Self(None)
    }
}

impl Policy for AllowedScopes {
    fn judge(&self, memory: &Memory) -> Result<Access, Cause> {
        let allowed =
            self.0.as_ref().is_none_or(|scopes| scopes.iter().any(|scope| memory.scope == scope));
        Ok(if allowed { Access::Allowed } else { Access::Forbidden })
    }
}
