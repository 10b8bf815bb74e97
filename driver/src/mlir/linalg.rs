//! Writes the `loop` dialect as upstream MLIR: `linalg`, `arith`, `math`, `scf` and `tensor`.
//!
//! The export keeps the function's attributes and drops locations. Its arguments and results are in the units that
//! those attributes give.
//!
//! Each op becomes this:
//!
//! - **`loop.generic`.** `linalg.generic`. A reduction axis that indexes no operand alone, such as a pooling window,
//!   gets an unread `tensor.empty` operand that states its extent.
//! - **`loop.view`.** A `linalg.generic` that copies, or `tensor.extract_slice`.
//! - **`loop.reshape`.** `tensor.collapse_shape` and `tensor.expand_shape`.
//! - **`loop.pad`.** `linalg.fill`, then a copy into a slice.
//! - **`loop.concat`.** `linalg.copy` into slices of one tensor.
//! - **`loop.forest`.** Upstream ops that walk each tree, with `scf` for the loops.
//! - **`loop.constant`, `loop.scalar`.** `arith.constant`.
//! - **Scalar functions.** `arith` and `math` ops, with no fast-math flags.
//! - **Tensors of integers.** Tensors of `i32`, saturated to the original type by a further `linalg.generic`. A sum of
//!   products runs in `i64`.
//!
//! A new `loop` op needs a case in this module and a use in `lit-tests/round-trip/loop.mlir`. `cargo test` fails until
//! it has both, with or without the feature.

mod forest;
mod integer;

use std::fmt::Display;

use gaia_dialects::builtin::RETURN;
use gaia_dialects::forest::Forest;
use gaia_dialects::ir::{AffineExpr, AffineMap, Attr, Elem, Op, Region, Tensor, Type, Value, ValueMap};
use gaia_dialects::loops::{self, Nest};
use gaia_dialects::{Result, bail, error};
use itertools::Itertools;

use self::integer::{held, held_constant};

/// A function of a verified module, under another name, as text that MLIR has not checked yet.
pub fn function_text(function: &Op, name: &str) -> Result<String> {
    let [body] = &function.regions[..] else { bail!("expected a function") };
    let mut writer = Writer::default();
    let args = writer.arguments(&body.args);
    let results = writer.block(body, RETURN).map(|()| body.yielded().iter().map(|y| held(y.ty())).join(", "))?;
    let mut attrs = function.attrs.clone();
    attrs.remove("sym_name");
    Ok(format!("func.func @{}({args}) -> ({results}) attributes {attrs} {{\n{}}}\n", Attr::from(name), writer.text))
}

/// A value of the text being written.
#[derive(Clone)]
struct Named {
    name: String,
    ty: Type,
}

/// An operand of `linalg.generic`.
type Indexed = (Named, AffineMap);

#[derive(Default)]
struct Writer {
    text: String,
    values: ValueMap<Named>,
    names: usize,
}

impl Writer {
    fn fresh(&mut self, ty: &Type) -> Named {
        self.names += 1;
        Named { name: format!("%v{}", self.names), ty: ty.clone() }
    }

    fn define(&mut self, ty: &Type, op: impl Display) -> Named {
        let result = self.fresh(ty);
        self.text += &format!("{} = {op}\n", result.name);
        result
    }

    fn arguments(&mut self, args: &[Value]) -> String {
        let declare = |arg: &Value| {
            let named = self.fresh(&held(arg.ty()));
            self.values.insert(arg.clone(), named.clone());
            typed([&named])
        };
        args.iter().map(declare).join(", ")
    }

    fn named(&self, values: &[Value]) -> Result<Vec<Named>> {
        values.iter().map(|value| self.values.get(value).cloned().ok_or_else(|| error!("undefined value"))).collect()
    }

    fn block(&mut self, region: &Region, terminator: &str) -> Result<()> {
        for op in region.body() {
            let results = self.op(op).map_err(|error| error.at(&op.location))?;
            self.values.extend(op.results.iter().cloned().zip(results));
        }
        self.text += &format!("{terminator} {}\n", typed(&self.named(region.yielded())?));
        Ok(())
    }

    fn op(&mut self, op: &Op) -> Result<Vec<Named>> {
        let (operands, attrs) = (self.named(&op.operands)?, &op.attrs);
        if let Some(result) = self.integer_op(op, &operands)? {
            return Ok(vec![result]);
        }
        let types = op.results.iter().map(|result| held(result.ty())).collect_vec();
        let result = match (&*op.name, &operands[..], &types[..]) {
            (loops::GENERIC, ..) => return self.generic(op, operands),
            (loops::CONSTANT, _, [y]) => {
                self.define(y, format!("arith.constant {}", held_constant(attrs.get::<Tensor>("value")?)?))
            }
            (loops::SCALAR, _, [y]) => self.number(y, attrs.get("value")?),
            (loops::RESHAPE, [x], [y]) => self.reshape(x, y),
            (loops::VIEW, [x], [y]) => self.gather((x.clone(), attrs.get("map")?), y)?,
            (loops::PAD, [x], [y]) => self.pad(x, &attrs.get::<Vec<_>>("low")?, attrs.get("value")?, y),
            (loops::CONCAT, parts, [y]) => self.concat(parts, attrs.get("axis")?, y),
            (loops::FOREST, [x], [y]) => self.forest(x, &Forest::from_attrs(attrs)?, y)?,
            (loops::FEEDBACK | loops::CLOSE, ..) => {
                bail!("a recurrence has no export to linalg: its nests read each other's results step by step")
            }
            (loops::STATE | loops::KEEP, ..) => bail!("a state has no export to linalg: it lasts from call to call"),
            _ => self.scalar_function(op, &operands).ok_or_else(|| {
                let help = "only the dialect 'loop' has one: lower with --convert-nn-to-loop, and no further";
                error!("'{}' has no export to linalg", op.name).help(help)
            })?,
        };
        Ok(vec![result])
    }

    fn number(&mut self, ty: &Type, value: f32) -> Named {
        if ty.elem() == Elem::I32 {
            return self.integer(ty, (value as i32).into());
        }
        self.define(ty, format!("arith.constant {}", Attr::from(value)))
    }

    fn apply(&mut self, op: &str, operands: &[&Named]) -> Named {
        let ty = &operands[0].ty;
        self.define(ty, format!("{op} {} : {ty}", operands.iter().map(|operand| &operand.name).format(", ")))
    }

    /// MLIR lowers `math.log1p` to log(1 + x), which loses a small x. This adds back what the sum rounded away.
    fn log_of_one_plus(&mut self, x: &Named) -> Named {
        let one = self.number(&x.ty, 1.0);
        let sum = self.apply("arith.addf", &[&one, x]);
        let kept = self.apply("arith.subf", &[&sum, &one]);
        let lost = self.apply("arith.subf", &[x, &kept]);
        let (log, correction) = (self.apply("math.log", &[&sum]), self.apply("arith.divf", &[&lost, &sum]));
        self.apply("arith.addf", &[&log, &correction])
    }

    fn scalar_function(&mut self, op: &Op, operands: &[Named]) -> Option<Named> {
        Some(match (op.name.strip_prefix("loop.")?, operands) {
            (name @ ("add" | "sub" | "mul" | "div"), [a, b]) => self.apply(&format!("arith.{name}f"), &[a, b]),
            (name @ ("max" | "min"), [a, b]) => self.apply(&format!("arith.{name}imumf"), &[a, b]),
            (name @ ("exp" | "log" | "tanh" | "sqrt" | "rsqrt" | "erf"), [x]) => {
                self.apply(&format!("math.{name}"), &[x])
            }
            ("exact_div", [a, b]) => self.apply("arith.divf", &[a, b]),
            ("exact_sqrt", [x]) => self.apply("math.sqrt", &[x]),
            ("bounded_exp", [x]) => {
                let limit = self.number(&x.ty, 88.0);
                let held = self.apply("arith.minimumf", &[x, &limit]);
                self.apply("math.exp", &[&held])
            }
            ("round", [x]) => self.apply("math.roundeven", &[x]),
            (name @ ("when" | "unless"), [a, b]) => {
                let (zero, nothing) = (self.number(&a.ty, 0.0), self.number(&a.ty, -0.0));
                let holds = self.apply("arith.cmpf ogt,", &[a, &zero]).name;
                let (then, otherwise) = if name == "when" { (b, &nothing) } else { (&nothing, b) };
                self.define(&a.ty, format!("arith.select {holds}, {}, {} : {}", then.name, otherwise.name, a.ty))
            }
            ("softplus", [x]) => {
                let steps = ["math.absf", "arith.negf", "math.exp"];
                let power = steps.into_iter().fold(x.clone(), |x, step| self.apply(step, &[&x]));
                let (rest, zero) = (self.log_of_one_plus(&power), self.number(&x.ty, 0.0));
                let positive = self.apply("arith.maximumf", &[x, &zero]);
                self.apply("arith.addf", &[&positive, &rest])
            }
            (name @ ("less" | "less_equal"), [a, b]) => {
                let holds =
                    self.apply(if name == "less" { "arith.cmpf olt," } else { "arith.cmpf ole," }, &[a, b]).name;
                self.define(&a.ty, format!("arith.uitofp {holds} : i1 to {}", a.ty))
            }
            ("neg", [x]) => self.apply("arith.negf", &[x]),
            ("abs", [x]) => self.apply("math.absf", &[x]),
            ("recip", [x]) => {
                let one = self.number(&x.ty, 1.0);
                self.apply("arith.divf", &[&one, x])
            }
            ("relu", [x]) => {
                let zero = self.number(&x.ty, 0.0);
                self.apply("arith.maximumf", &[x, &zero])
            }
            ("sigmoid", [x]) => {
                let (one, negated) = (self.number(&x.ty, 1.0), self.apply("arith.negf", &[x]));
                let power = self.apply("math.exp", &[&negated]);
                let sum = self.apply("arith.addf", &[&one, &power]);
                self.apply("arith.divf", &[&one, &sum])
            }
            _ => return None,
        })
    }

    fn empty(&mut self, ty: &Type) -> Named {
        self.define(ty, format!("tensor.empty() : {ty}"))
    }

    /// Through one flat axis, since upstream only merges or splits neighbouring axes.
    fn reshape(&mut self, x: &Named, to: &Type) -> Named {
        let flat = self.regroup(x, &Type::tensor(&[to.count()], to.elem()));
        self.regroup(&flat, to)
    }

    /// One of the two types has a single axis.
    fn regroup(&mut self, x: &Named, to: &Type) -> Named {
        let (Named { name, ty }, ranks) = (x, [x.ty.shape().len(), to.shape().len()]);
        let groups = if ranks.contains(&0) { vec![] } else { vec![(0..ranks[0].max(ranks[1])).collect_vec()] };
        if ranks[0] > ranks[1] {
            self.define(to, format!("tensor.collapse_shape {name} {groups:?} : {ty} into {to}"))
        } else if ranks[0] < ranks[1] {
            self.define(
                to,
                format!("tensor.expand_shape {name} {groups:?} output_shape {:?} : {ty} into {to}", to.shape()),
            )
        } else {
            x.clone()
        }
    }

    fn slice(&mut self, x: &Named, start: &[usize], ty: &Type) -> Named {
        self.define(ty, format!("tensor.extract_slice {}{} : {} to {ty}", x.name, window(start, ty), x.ty))
    }

    /// Copies each part into its place. `tensor.concat` would need MLIR's runtime library to run.
    fn concat(&mut self, parts: &[Named], axis: usize, ty: &Type) -> Named {
        let (mut whole, mut start) = (self.empty(ty), vec![0; ty.shape().len()]);
        for part in parts.iter().filter(|part| part.ty.count() > 0) {
            whole = self.insert(part, &whole, &start);
            start[axis] += part.ty.shape()[axis];
        }
        whole
    }

    fn pad(&mut self, x: &Named, low: &[usize], value: f32, ty: &Type) -> Named {
        let (value, empty) = (self.number(&Type::Scalar(ty.elem()), value), self.empty(ty));
        let filled = self.define(ty, format!("linalg.fill ins({}) outs({}) -> {ty}", typed([&value]), typed([&empty])));
        self.insert(x, &filled, low)
    }

    fn insert(&mut self, part: &Named, whole: &Named, start: &[usize]) -> Named {
        let (place, Named { name, ty }) = (self.slice(whole, start, &part.ty), whole);
        let copy = format!("linalg.copy ins({}) outs({}) -> {}", typed([part]), typed([&place]), part.ty);
        let (copied, window) = (self.define(&part.ty, copy).name, window(start, &part.ty));
        self.define(ty, format!("tensor.insert_slice {copied} into {name}{window} : {} into {ty}", part.ty))
    }

    /// The tensor whose element at each index is the one of `source` that its map picks.
    fn gather(&mut self, source: Indexed, ty: &Type) -> Result<Named> {
        let rank = ty.shape().len();
        if source.0.ty == *ty && source.1 == AffineMap::projection(rank, 0..rank) {
            return Ok(source.0);
        }
        let (element, unused) = (self.fresh(&Type::Scalar(ty.elem())), self.fresh(&Type::Scalar(ty.elem())));
        let (inputs, output) = (vec![self.fitted(source, ty.shape())], self.empty(ty));
        let mut results = self.nest(&inputs, &[output], rank, |writer| {
            writer.text += &format!("^bb0({}, {}):\nlinalg.yield {0}\n", typed([&element]), typed([&unused]));
            Ok(())
        })?;
        results.pop().ok_or_else(|| error!("expected a result"))
    }

    /// linalg takes an axis's extent from any operand that it indexes alone, so that operand may hold no more.
    fn fitted(&mut self, (x, map): Indexed, extents: &[usize]) -> Indexed {
        let size = |(index, &size)| lone_axis(index).map_or(size, |axis| extents[axis]);
        let ty = Type::tensor(&map.results.iter().zip(x.ty.shape()).map(size).collect_vec(), x.ty.elem());
        (if ty == x.ty { x } else { self.slice(&x, &vec![0; map.results.len()], &ty) }, map)
    }

    fn generic(&mut self, op: &Op, operands: Vec<Named>) -> Result<Vec<Named>> {
        let (nest, body) = (Nest::read(&op.attrs)?, &op.regions[0]);
        let (extents, rank) = (nest.extents(), nest.parallel.len());
        if op.results.is_empty() {
            return Ok(Vec::new());
        }
        let mut inputs = operands.into_iter().zip(nest.maps).collect_vec();
        let running = if nest.reduction.is_empty() { 0 } else { op.results.len() };
        let mut starts = inputs.split_off(inputs.len() - running).into_iter();
        let (read_args, running_args) = body.args.split_at(inputs.len());
        let parallel_only = AffineMap { dims: rank, results: AffineMap::projection(rank, 0..extents.len()).results };
        let start = |result: &Value| match starts.next() {
            Some((x, map)) => self.gather((x, map.after(&parallel_only)), &held(result.ty())),
            None => Ok(self.empty(&held(result.ty()))),
        };
        let (mut outputs, shift): (Vec<_>, _) = (op.results.iter().map(start).try_collect()?, Nest::shift(op)?);
        if let Some(shift) = shift {
            outputs[0] = self.sum_start(&outputs[0], shift)?;
        }
        let mut inputs = inputs.into_iter().map(|input| self.fitted(input, &extents)).collect_vec();
        // An axis that indexes no operand alone, such as a pooling window's, gets one that only states its extent.
        for (axis, &extent) in extents.iter().enumerate().skip(rank) {
            if !inputs.iter().flat_map(|(_, map)| &map.results).any(|index| lone_axis(index) == Some(axis)) {
                let ty = Type::tensor(&[extent], outputs[0].ty.elem());
                inputs.push((self.empty(&ty), AffineMap::projection(extents.len(), [axis])));
            }
        }
        let unused = inputs[read_args.len()..].iter().map(|(input, _)| input).chain(&outputs[running..]);
        let unused = unused.map(|tensor| Value::new(Type::Scalar(tensor.ty.elem())));
        let args = [read_args, &unused.collect_vec(), running_args].concat();
        let finals = self.nest(&inputs, &outputs, extents.len(), |writer| {
            let args = writer.arguments(&args);
            writer.text += &format!("^bb0({args}):\n");
            writer.block(body, "linalg.yield")
        })?;
        finals.into_iter().zip(&op.results).map(|(values, y)| self.settle(values, shift, y.ty().elem())).collect()
    }

    /// A `linalg.generic` whose first axes are those of its outputs, and whose other axes are reductions.
    fn nest(
        &mut self,
        inputs: &[Indexed],
        outputs: &[Named],
        axes: usize,
        write_body: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<Vec<Named>> {
        let rank = outputs[0].ty.shape().len();
        let output_map = AffineMap::projection(axes, 0..rank);
        let maps = inputs.iter().map(|(_, map)| map).chain(outputs.iter().map(|_| &output_map)).join(", ");
        let kinds = (0..axes).map(|axis| if axis < rank { "parallel" } else { "reduction" }).collect_vec();
        let ins = typed(inputs.iter().map(|(input, _)| input));
        let ins = if ins.is_empty() { ins } else { format!("ins({ins})") };
        let results = outputs.iter().map(|output| self.fresh(&output.ty)).collect_vec();
        self.text += &format!(
            "{} = linalg.generic {{indexing_maps = [{maps}], iterator_types = {kinds:?}}} {ins} outs({}) {{\n",
            results.iter().map(|result| &result.name).format(", "),
            typed(outputs),
        );
        write_body(self)?;
        self.text += &format!("}} -> ({})\n", outputs.iter().map(|output| &output.ty).format(", "));
        Ok(results)
    }
}

/// `%a, %b : f32, f32`, or nothing for no values.
fn typed<'a>(values: impl IntoIterator<Item = &'a Named>) -> String {
    let (names, types): (Vec<_>, Vec<_>) = values.into_iter().map(|value| (&value.name, &value.ty)).unzip();
    if names.is_empty() {
        String::new()
    } else {
        format!("{} : {}", names.iter().format(", "), types.iter().format(", "))
    }
}

/// The offsets, sizes and strides of a slice.
fn window(start: &[usize], ty: &Type) -> String {
    format!("{start:?} {:?} {:?}", ty.shape(), vec![1; start.len()])
}

/// The axis that an index equals, if it is just that.
fn lone_axis(index: &AffineExpr) -> Option<usize> {
    let axes = index.coefficients.len();
    (0..axes).find(|&axis| *index == AffineExpr::dim(axes, axis))
}
