//! Attributes: the compile-time data on an op.

use std::borrow::Cow;
use std::sync::Arc;

use super::{AffineMap, Border, FloatBits, Layout, Tensor, Type};
use crate::{Result, ensure, error};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Attr {
    Unit,
    Bool(bool),
    Int(i64),
    Float(FloatBits),
    Str(Arc<str>),
    Array(Vec<Attr>),
    Dict(Attrs),
    Dense(Tensor),
    Map(AffineMap),
    Type(Type),
}

/// A Rust value that an attribute can be read as.
pub trait FromAttr<'a>: Sized {
    /// What is expected, for messages and reference pages.
    fn describe() -> String;
    fn from_attr(attr: &'a Attr) -> Option<Self>;
}

macro_rules! conversions {
    ($($ty:ty, $what:literal, $pattern:pat => $read:expr, $value:ident => $write:expr;)*) => {$(
        impl<'a> FromAttr<'a> for $ty {
            fn describe() -> String {
                $what.into()
            }
            fn from_attr(attr: &'a Attr) -> Option<Self> {
                if let $pattern = attr { $read } else { None }
            }
        }
        impl From<$ty> for Attr {
            fn from($value: $ty) -> Self {
                $write
            }
        }
    )*};
}

conversions! {
    bool, "boolean", Attr::Bool(x) => Some(*x), x => Attr::Bool(x);
    i64, "integer", Attr::Int(x) => Some(*x), x => Attr::Int(x);
    // Capped so that sums and products of two never overflow.
    usize, "count", Attr::Int(x) => usize::try_from(*x).ok().filter(|&x| x < 1 << 31), x => Attr::Int(x as i64);
    f32, "float", Attr::Float(x) => Some(x.value()), x => Attr::Float(x.into());
    String, "string", Attr::Str(x) => Some(x.to_string()), x => Attr::Str(x.into());
    Attrs, "dictionary", Attr::Dict(x) => Some(x.clone()), x => Attr::Dict(x);
    Tensor, "dense tensor", Attr::Dense(x) => Some(x.clone()), x => Attr::Dense(x);
    AffineMap, "affine map", Attr::Map(x) => Some(x.clone()), x => Attr::Map(x);
    Type, "type", Attr::Type(x) => Some(x.clone()), x => Attr::Type(x);
}

impl<'a> FromAttr<'a> for &'a str {
    fn describe() -> String {
        String::describe()
    }
    fn from_attr(attr: &'a Attr) -> Option<Self> {
        if let Attr::Str(text) = attr { Some(text) } else { None }
    }
}

impl From<&str> for Attr {
    fn from(text: &str) -> Self {
        Self::Str(text.into())
    }
}

impl<'a, T: FromAttr<'a>> FromAttr<'a> for Vec<T> {
    fn describe() -> String {
        format!("list of {}", T::describe())
    }
    fn from_attr(attr: &'a Attr) -> Option<Self> {
        if let Attr::Array(items) = attr { items.iter().map(T::from_attr).collect() } else { None }
    }
}

impl<T: Into<Attr>> From<Vec<T>> for Attr {
    fn from(items: Vec<T>) -> Self {
        Self::Array(items.into_iter().map(Into::into).collect())
    }
}

impl<T: Into<Attr> + Clone> From<&[T]> for Attr {
    fn from(items: &[T]) -> Self {
        items.to_vec().into()
    }
}

/// Named attributes, sorted by name as MLIR keeps them. Build them with [`attrs!`](crate::attrs).
///
/// Nearly every op has under four, so they are a flat list. Collect a great many rather than set them one by one.
///
/// ```
/// let attrs = gaia_dialects::attrs! { axes = vec![0usize, 2], kind = "max" };
/// assert_eq!(attrs.get::<Vec<usize>>("axes")?, [0, 2]);
/// assert_eq!(attrs.optional::<f32>("scale")?, None);
/// assert!(attrs.get::<f32>("kind").is_err());
/// # Ok::<(), gaia_dialects::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Attrs(Vec<(Cow<'static, str>, Attr)>);

impl Attrs {
    pub fn set(&mut self, name: impl Into<Cow<'static, str>>, value: impl Into<Attr>) {
        let (name, value) = (name.into(), value.into());
        match self.0.binary_search_by(|entry| entry.0.cmp(&name)) {
            Ok(at) => self.0[at].1 = value,
            Err(at) => self.0.insert(at, (name, value)),
        }
    }

    pub fn remove(&mut self, name: &str) -> Option<Attr> {
        self.position(name).map(|at| self.0.remove(at).1)
    }

    #[inline]
    fn position(&self, name: &str) -> Option<usize> {
        match self.0.len() {
            0..8 => self.0.iter().position(|entry| entry.0 == name),
            _ => self.0.binary_search_by(|entry| (*entry.0).cmp(name)).ok(),
        }
    }

    #[inline]
    pub fn raw(&self, name: &str) -> Option<&Attr> {
        self.position(name).map(|at| &self.0[at].1)
    }

    /// An attribute that must be present.
    pub fn get<'a, T: FromAttr<'a>>(&'a self, name: &str) -> Result<T> {
        self.optional(name)?.ok_or_else(|| error!("attribute '{name}' is missing"))
    }

    /// An attribute that may be absent, but not of another kind.
    pub fn optional<'a, T: FromAttr<'a>>(&'a self, name: &str) -> Result<Option<T>> {
        let read = |attr| {
            T::from_attr(attr).ok_or_else(|| error!("attribute '{name}': expected {}, found {attr}", T::describe()))
        };
        self.raw(name).map(read).transpose()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &Attr)> {
        self.0.iter().map(|(name, attr)| (name.as_ref(), attr))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl<K: Into<Cow<'static, str>>> FromIterator<(K, Attr)> for Attrs {
    fn from_iter<I: IntoIterator<Item = (K, Attr)>>(entries: I) -> Self {
        let mut entries: Vec<(Cow<str>, _)> = entries.into_iter().map(|(name, attr)| (name.into(), attr)).collect();
        // Of equal names, the last counts.
        entries.reverse();
        entries.sort_by(|a, b| a.0.cmp(&b.0));
        entries.dedup_by(|a, b| a.0 == b.0);
        Self(entries)
    }
}

impl Border {
    pub fn read(attrs: &Attrs) -> Result<Self> {
        Ok(Self { low: attrs.get("low")?, high: attrs.get("high")?, value: attrs.get::<f32>("value")?.into() })
    }

    pub fn attrs(&self) -> Attrs {
        crate::attrs! { low = &self.low[..], high = &self.high[..], value = self.value.value() }
    }
}

impl Layout {
    pub fn read(attrs: &Attrs) -> Result<Self> {
        let border = attrs.raw("low").map(|_| Border::read(attrs)).transpose()?;
        let layout = Self { order: attrs.get("order")?, border };
        ensure!(layout.attrs() == *attrs, "a layout has 'order', and for a border 'low', 'high' and 'value'");
        Ok(layout)
    }

    pub fn attrs(&self) -> Attrs {
        let mut attrs = self.border.as_ref().map(Border::attrs).unwrap_or_default();
        attrs.set("order", &self.order[..]);
        attrs
    }
}

/// `attrs! { axis = 1usize, kind = "max" }`
#[macro_export]
macro_rules! attrs {
    () => { $crate::ir::Attrs::default() };
    ($($name:ident = $value:expr),+ $(,)?) => {
        <$crate::ir::Attrs as FromIterator<_>>::from_iter([$((stringify!($name), $crate::ir::Attr::from($value))),+])
    };
}
