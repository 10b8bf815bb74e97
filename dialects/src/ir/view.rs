//! Typed views of ops, each made from the same record as the op's declaration.

use super::{Attrs, FromAttr, OpDef};
use crate::Result;

/// The type of an attribute in an [`op!`](crate::op) record. An `Option` may be absent.
pub trait AttrField: Sized {
    fn declare(def: OpDef, name: &'static str, summary: &'static str) -> OpDef;
    fn read(attrs: &Attrs, name: &str) -> Result<Self>;
}

impl<T: for<'a> FromAttr<'a>> AttrField for T {
    fn declare(def: OpDef, name: &'static str, summary: &'static str) -> OpDef {
        def.attr::<T>(name, summary)
    }

    fn read(attrs: &Attrs, name: &str) -> Result<Self> {
        attrs.get(name)
    }
}

impl<T: for<'a> FromAttr<'a>> AttrField for Option<T> {
    fn declare(def: OpDef, name: &'static str, summary: &'static str) -> OpDef {
        def.optional_attr::<T>(name, summary)
    }

    fn read(attrs: &Attrs, name: &str) -> Result<Self> {
        attrs.optional(name)
    }
}

/// An op's record: its prose, name, operands and attributes. It gives a view with a method for each operand and
/// attribute, and `declare()`, the [`OpDef`](crate::ir::OpDef) to which the op's meaning is added.
///
/// Ops with one signature share a record by listing their names, and are each declared with `declare_as`.
///
/// ```
/// use gaia_dialects::ir::{Elem, Op, Type, Value};
/// use gaia_dialects::{attrs, op};
///
/// op! {
///     /// The sum of some tensors, times a factor.
///     pub Blend = ["lab.blend"](first; rest) {
///         /// It is 1 if absent.
///         factor: Option<f32>,
///     }
/// }
/// assert_eq!(Blend::declare().summary, "The sum of some tensors, times a factor.");
///
/// let x = Value::new(Type::tensor(&[4], Elem::F32));
/// let op = Op::new("lab.blend", vec![x.clone(); 3], attrs! { factor = 0.5f32 }, vec![x.ty().clone()]);
/// let blend = Blend::of(&op).unwrap();
/// assert_eq!((blend.first(), blend.rest().len(), blend.factor()?), (&x, 2, Some(0.5)));
/// # Ok::<(), gaia_dialects::Error>(())
/// ```
#[macro_export]
macro_rules! op {
    ($(
        $(#[doc = $summary:literal])+
        $vis:vis $view:ident = [$($name:expr),+]($($operand:ident),* $(; $variadic:ident)?) {
            $($(#[doc = $prose:literal])+ $attr:ident: $ty:ty,)*
        }
    )+) => {$(
        $(#[doc = $summary])+
        #[derive(Clone, Copy)]
        $vis struct $view<'o>(&'o $crate::ir::Op);

        #[allow(dead_code, reason = "every operand and attribute gets its method")]
        impl<'o> $view<'o> {
            const OPERANDS: &'static [&'static str] = &[$(stringify!($operand)),*];

            /// The view of an op, if it is one of these.
            #[inline]
            pub fn of(op: &'o $crate::ir::Op) -> Option<Self> {
                (($(op.name == $name)||+) && op.operands.get(..Self::OPERANDS.len()).is_some()).then_some(Self(op))
            }

            pub fn declare() -> $crate::ir::OpDef {
                Self::declare_as([$($name),+][0])
            }

            pub fn declare_as(name: &str) -> $crate::ir::OpDef {
                let def = $crate::ir::OpDef::new(name, concat!($($summary),+).trim()).operands(Self::OPERANDS);
                $(let def = def.variadic(stringify!($variadic));)?
                $(
                    let name = stringify!($attr).trim_start_matches("r#");
                    let def = <$ty as $crate::ir::AttrField>::declare(def, name, concat!($($prose),+).trim());
                )*
                def
            }

            $crate::op!(@operands 0; $($operand)* $(; $variadic)?);

            $(
                $(#[doc = $prose])+
                pub fn $attr(self) -> $crate::Result<$ty> {
                    $crate::ir::AttrField::read(&self.0.attrs, stringify!($attr).trim_start_matches("r#"))
                }
            )*
        }

        impl std::ops::Deref for $view<'_> {
            type Target = $crate::ir::Op;

            fn deref(&self) -> &Self::Target {
                self.0
            }
        }
    )+};
    (@operands $at:expr;) => {};
    (@operands $at:expr; ; $variadic:ident) => {
        pub fn $variadic(self) -> &'o [$crate::ir::Value] {
            &self.0.operands[$at..]
        }
    };
    (@operands $at:expr; $operand:ident $($rest:tt)*) => {
        pub fn $operand(self) -> &'o $crate::ir::Value {
            &self.0.operands[$at]
        }
        $crate::op!(@operands $at + 1; $($rest)*);
    };
}
