//! Groups of ports that take turns on events.

use crate::ir::{Attrs, OpDef};
use crate::{Result, ensure};

/// A port carries event n if n mod `groups` is its `group`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Turn {
    pub group: usize,
    pub groups: usize,
}

impl Turn {
    pub const ALWAYS: Self = Self { group: 0, groups: 1 };

    pub fn declare(def: OpDef) -> OpDef {
        def.optional_attr::<usize>("group", "It carries event n only if n mod `groups` is this.")
            .optional_attr::<usize>("groups", "The groups of ports that take turns; 1 if absent.")
    }

    pub(super) fn read(attrs: &Attrs) -> Result<Self> {
        let turn =
            Self { group: attrs.optional("group")?.unwrap_or(0), groups: attrs.optional("groups")?.unwrap_or(1) };
        ensure!(turn.group < turn.groups, "'group' must be below 'groups'");
        Ok(turn)
    }

    pub(super) fn write(self, attrs: &mut Attrs) {
        if self != Self::ALWAYS {
            attrs.set("group", self.group);
            attrs.set("groups", self.groups);
        }
    }

    /// Its own number for an event, if it carries that.
    pub fn own(self, event: usize) -> Option<usize> {
        (event % self.groups == self.group).then_some(event / self.groups)
    }

    /// The reverse of [`Self::own`].
    pub fn event(self, own: usize) -> usize {
        own * self.groups + self.group
    }

    /// How many of the first `events` it carries.
    pub fn share(self, events: usize) -> usize {
        events.saturating_sub(self.group).div_ceil(self.groups)
    }

    /// Those that it carries, of some events.
    pub fn pick<I: IntoIterator>(self, events: I) -> impl Iterator<Item = I::Item> {
        events.into_iter().skip(self.group).step_by(self.groups)
    }
}
