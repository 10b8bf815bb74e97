//! The handle by which rules and e-nodes name an op.

use std::hash::{Hash, Hasher};
use std::ops::Deref;
use std::sync::Arc;

use gaia_dialects::ir::OpDef;

/// A shared op declaration, known by its name.
#[derive(Clone, Debug)]
pub struct OpRef(Arc<OpDef>);

impl From<&OpDef> for OpRef {
    fn from(def: &OpDef) -> Self {
        Self(Arc::new(def.clone()))
    }
}

impl Deref for OpRef {
    type Target = OpDef;
    fn deref(&self) -> &OpDef {
        &self.0
    }
}

impl PartialEq for OpRef {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl Eq for OpRef {}

impl Hash for OpRef {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.name.hash(state);
    }
}
