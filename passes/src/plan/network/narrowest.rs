//! Finds words that only ever hold samples of a narrower type, which bounds the sums of their products.

use gaia_dialects::fixed_point::{STORAGE_TYPES, range};
use gaia_dialects::ir::{Elem, Region, Value};
use gaia_dialects::loops::INTEGER;
use itertools::Itertools;

use super::{Data, Element, Layer};

/// A type that holds every element of some data whose own type is `elem`.
pub(super) fn of_data(data: &Data, elem: Elem, layers: &[Layer]) -> Elem {
    let ends = match data {
        Data::Run(first) if elem == Elem::I32 => Some((*first, *first)),
        Data::Picked(elements) if elem == Elem::I32 => elements.iter().copied().minmax().into_option(),
        _ => None,
    };
    let maker = |element: Element| layers.iter().rposition(|layer| layer.first <= element);
    let only_maker = ends.and_then(|(low, high)| maker(low).filter(|&at| maker(high) == Some(at)));
    only_maker.and_then(|at| of_results(&layers[at])).unwrap_or(elem)
}

/// If the nest only copies samples, or ends by clamping to their type.
fn of_results(layer: &Layer) -> Option<Elem> {
    let [body, finish] = &layer.op.regions[..] else { return None };
    let copies = |region: &Region| region.args.first() == region.yielded().first();
    if layer.start().is_none() && copies(body) && copies(finish) {
        return layer.inputs().first().map(|input| input.narrowest);
    }
    let (floored, most) = with_number(finish, finish.yielded().first()?, "loop.min")?;
    let (_, least) = with_number(finish, floored, "loop.max")?;
    STORAGE_TYPES.into_iter().find(|&elem| range(elem) == (least..=most))
}

/// The operands of the op that gives a value, if it has this name and the second is a number.
fn with_number<'r>(region: &'r Region, value: &Value, name: &str) -> Option<(&'r Value, i64)> {
    let maker = |value: &Value, name: &str| region.defining_op(value).filter(|op| op.name == name);
    let [x, number] = &maker(value, name)?.operands[..] else { return None };
    Some((x, maker(number, INTEGER)?.attrs.get("value").ok()?))
}
