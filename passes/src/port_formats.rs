//! Number formats that the user fixes for a model's ports, so that the wire does not depend on its weights.

use gaia_dialects::builtin::{INPUT_NAMES, OUTPUT_NAMES};
use gaia_dialects::host::{Column, Host};
use gaia_dialects::ir::{Attrs, Builder, Location, Op, Quant, Registry, Tensor, Value};
use gaia_dialects::{Result, attrs, bail, ensure, error, nn, qnn};
use itertools::Itertools;

use crate::PassDef;

pub const OPTION: &str = "port-format";
/// Function attribute: the `type` of some ports, each with its number among the inputs and then the outputs.
const ATTRIBUTE: &str = "gaia.port_formats";
const FRACTIONAL_BITS: std::ops::RangeInclusive<i32> = -60..=60;

pub fn pass() -> PassDef {
    let summary = "Fixes the number formats of ports. Features with more fractional bits than others get a unit.";
    PassDef::new("nn-fix-ports", summary, |module, options, context| {
        let formats = options.all(OPTION).collect_vec();
        module.functions_mut().filter(|_| !formats.is_empty()).try_for_each(|it| fix(it, &formats, context.registry))
    })
    .option(
        OPTION,
        "",
        "NAME=TYPE:BITS, such as x=int16:10: a port's width and fractional bits, with commas for each feature. It can be repeated.",
    )
}

/// For each input and then each output, the type that it must have on the wire.
pub fn fixed(function: &Op) -> Result<Vec<Option<Quant>>> {
    let mut types = vec![None; function.regions.iter().map(|body| body.args.len() + body.yielded().len()).sum()];
    for entry in function.attrs.optional::<Vec<Attrs>>(ATTRIBUTE)?.unwrap_or_default() {
        let port = types.get_mut(entry.get::<usize>("port")?);
        *port.ok_or_else(|| error!("'{ATTRIBUTE}' names a port that the function lacks"))? =
            Some(qnn::stated_type(&entry)?);
    }
    Ok(types)
}

pub fn has_any(function: &Op) -> bool {
    function.attrs.raw(ATTRIBUTE).is_some()
}

/// The least and the greatest integer of a type such as `int12`.
fn bounds(name: &str) -> Option<[i64; 2]> {
    match (name.strip_prefix("int").map(str::parse), name.strip_prefix("uint").map(str::parse)) {
        (Some(Ok(bits @ 2..=32u32)), _) => Some([-1 << (bits - 1), (1 << (bits - 1)) - 1]),
        (_, Some(Ok(bits @ 1..=31u32))) => Some([0, (1 << bits) - 1]),
        _ => None,
    }
}

/// The type of the coarsest feature, and each feature's unit.
fn parse(format: &str, port: &Value) -> Result<(Quant, Tensor)> {
    let parts = format.split_once(':').and_then(|(name, bits)| {
        let bits = bits.split(',').map(|bits| bits.trim().parse().ok().filter(|bits| FRACTIONAL_BITS.contains(bits)));
        Some((bounds(name.trim())?, bits.collect::<Option<Vec<i32>>>()?))
    });
    let (bounds, bits) = parts.ok_or_else(|| {
        error!("'{}' is no format", format.escape_debug()).help(
            "give a type from int2 to int32 or uint1 to uint31, and fractional bits from -60 to 60, as in int16:10",
        )
    })?;
    let (count, features) = (port.ty().count(), port.shape().last().copied().unwrap_or(1));
    let shape = match bits.len() {
        1 => &[][..],
        given if given == features => &[features],
        given if given == count => port.shape(),
        given => bail!(
            "{given} counts of fractional bits are given; give 1, or one for each feature ({features}) or value ({count})"
        ),
    };
    let fewest = bits.iter().copied().min().unwrap_or(0);
    let units = Tensor::from_floats(shape, bits.iter().map(|bits| 2f32.powi(fewest - bits)).collect())?;
    Ok((Quant::narrowest(2f32.powi(-fewest), 0, bounds)?, units))
}

fn fix(function: &mut Op, formats: &[&str], registry: &Registry) -> Result<()> {
    ensure!(!has_any(function), "the formats of the ports are fixed already");
    let [inputs, outputs] = [INPUT_NAMES, OUTPUT_NAMES].map(|key| function.attrs.optional::<Vec<String>>(key));
    let names = [inputs?.unwrap_or_default(), outputs?.unwrap_or_default()].concat();
    let [body] = &mut function.regions[..] else { bail!("expected a function") };
    let (ports, inputs) = ([&body.args, body.yielded()].concat(), body.args.len());
    let mut chosen = vec![None; ports.len()];
    for text in formats {
        let (name, format) = text.rsplit_once('=').unwrap_or((text, ""));
        let Some(index) = names.iter().take(ports.len()).position(|own| own == name) else {
            let error = error!("--{OPTION}: the model has no input or output '{}'", name.escape_debug());
            return Err(error
                .help(format!("give NAME=FORMAT for one of {}", names.iter().map(|it| it.escape_debug()).join(", "))));
        };
        let context = format!("--{OPTION} for '{}'", name.escape_debug());
        chosen[index] = Some(parse(format, &ports[index]).map_err(|error| error.context(context))?);
    }
    let (mut entries, mut columns) = (Vec::new(), [Vec::new(), Vec::new()]);
    for (index, (port, format)) in ports.iter().zip(chosen).enumerate() {
        entries.extend(format.iter().map(|format| qnn::with_type(attrs! { port = index }, format.0)));
        let units = format.map_or(Tensor::splat(&[], 1.0), |format| Ok(format.1))?;
        let each = units.floats()?.iter().cycle().take(port.ty().count());
        columns[usize::from(index >= inputs)].extend(each.map(|&unit| Column { unit, ..Column::default() }));
        if units.floats()?.iter().all(|&unit| unit == 1.0) {
            continue;
        }
        // The rules fold this product into the nearest weights.
        let mut builder = Builder::new(registry);
        builder.location = Location::named(&names[index]);
        let factors = units.floats()?.iter().map(|&unit| if index < inputs { unit } else { unit.recip() });
        let factors = builder.value(
            nn::CONSTANT,
            &[],
            attrs! { value = Tensor::from_floats(units.shape(), factors.collect())? },
        )?;
        let (end, output) = (body.ops.len() - 1, index.checked_sub(inputs));
        let source = output.map_or(port, |output| &body.ops[end].operands[output]).clone();
        let product = builder.value("nn.mul", &[source, factors], attrs!())?;
        match output {
            Some(output) => body.ops[end].operands[output] = product,
            None => body.replace_all_uses([(port.clone(), product)]),
        }
        let at = output.map_or(0, |_| end);
        body.ops.splice(at..at, builder.ops);
    }
    let [inputs, outputs] = columns.map(FromIterator::from_iter);
    Host { inputs, outputs, source: None }.write(function);
    function.attrs.set(ATTRIBUTE, entries);
    Ok(())
}
