//! Gives the columns of a port a scale each, where they differ much in size.
//!
//! A quantised tensor has one scale. So the host divides a small column by a unit, a power of two, and the layer or
//! forest that reads it multiplies that back in its constants. Outputs go the other way. No float changes but in its
//! exponent.

use gaia_dialects::forest::Forest;
use gaia_dialects::host::{Column, Host};
use gaia_dialects::ir::{Builder, Elem, Location, Op, Registry, Tensor, Value, ValueMap, shape};
use gaia_dialects::{Result, attrs, builtin, nn};
use itertools::{Itertools, izip};
use petgraph::unionfind::UnionFind;

use super::calibrate::Calibration;
use super::convert::Converted;
use super::graph::{GREATEST_THRESHOLD, Graph};
use super::links::{Link, at_ports, link};
use super::precision::Precision;
use crate::sizes::Size;

/// Elements within this factor of the largest keep its scale.
const LEAST_RATIO: f64 = 4.0;
/// A unit is no smaller than 2 to minus this, so that constants stay far from overflow.
const MOST_BITS: f64 = 60.0;

/// For each element of a layer's or a forest's operand or result, its feature or channel.
fn channels(op: &Op, value: &Value) -> impl Iterator<Item = usize> + use<> {
    let axis = if op.name == nn::CONV { 1 } else { value.shape().len().saturating_sub(1) };
    let size = value.shape().get(axis).copied().unwrap_or(1);
    let stride: usize = value.shape().iter().skip(axis + 1).product();
    (0..value.ty().count()).map(move |at| at / stride % size)
}

/// Values that hand their units on to each other, and so lie between a port and the ops that take those in.
pub(super) struct Region {
    pub has_input: bool,
    /// Of each element of each value.
    units: ValueMap<Vec<f32>>,
}

impl Region {
    pub fn least_unit(&self) -> f32 {
        self.units.values().flatten().copied().fold(1.0, f32::min)
    }
}

/// The regions whose elements differ much in size. `converted` is the graph with one scale a tensor.
pub(super) fn find(
    graph: &Graph,
    calibration: &Calibration,
    converted: &Converted,
    registry: &Registry,
) -> Result<Vec<Region>> {
    let body = graph.body();
    let ops = izip!(body.body(), &graph.nodes).map(|(op, node)| (op, link(graph, op, node.role))).collect_vec();
    let mut regions = Vec::new();
    for members in at_ports(graph).into_iter().filter(|members| graph.fixed_ports().all(|it| !members.contains(&it))) {
        let has_input = members.iter().any(|value| body.args.contains(value));
        if has_input || members.iter().any(|value| converted.integers.contains_key(value)) {
            let mut classes = Classes::new(&members);
            ops.iter().try_for_each(|&(op, link)| classes.join(graph, op, link, registry))?;
            regions.push(Region { has_input, units: classes.units(graph, calibration, &ops)? });
        }
    }
    regions.retain(|region| region.least_unit() < 1.0);
    Ok(regions)
}

/// The elements of a region that must share a unit.
struct Classes {
    /// The number of each value's first element.
    starts: ValueMap<usize>,
    shared: UnionFind<usize>,
}

impl Classes {
    fn new(values: &[&Value]) -> Self {
        let (mut starts, mut count) = (ValueMap::default(), 0);
        for &value in values {
            starts.insert(value.clone(), count);
            count += value.ty().count();
        }
        Self { starts, shared: UnionFind::new(count) }
    }

    /// There are none for a value outside the region.
    fn elements(&self, value: &Value) -> std::ops::Range<usize> {
        self.starts.get(value).map_or(0..0, |&start| start..start + value.ty().count())
    }

    fn unite(&mut self, pairs: impl Iterator<Item = (usize, usize)>) {
        pairs.for_each(|(a, b)| _ = self.shared.union(a, b));
    }

    fn join(&mut self, graph: &Graph, op: &Op, link: Link, registry: &Registry) -> Result<()> {
        let mut touched = op.results.iter().collect_vec();
        op.walk(&mut |nested| touched.extend(&nested.operands));
        touched.retain(|value| self.starts.contains_key(value));
        match link {
            _ if touched.is_empty() => {}
            Link::Moves => {
                let numbered = |value: &Value| {
                    Tensor::from_ints(value.shape(), Elem::I32, self.elements(value).map(|at| at as i64).collect())
                };
                let operands: Vec<_> = graph.varying(op).into_iter().map(numbered).try_collect()?;
                for sources in registry.get(&op.name)?.evaluate(&operands, &op.attrs)? {
                    self.unite(self.elements(op.result()?).zip(sources.ints()?.iter().map(|&at| at as usize)));
                }
            }
            Link::Keeps => {
                touched.iter().tuple_windows().for_each(|(a, b)| self.unite(self.elements(a).zip(self.elements(b))));
            }
            Link::Scales => {}
            _ => {
                for value in touched {
                    let is_by_channel = link == Link::Layer || (link == Link::Forest && op.operands.contains(value));
                    let keys = channels(op, value).map(|channel| if is_by_channel { channel } else { 0 });
                    let alike = keys.zip(self.elements(value)).into_group_map().into_values();
                    self.unite(alike.flat_map(|elements| elements.into_iter().tuple_windows()));
                }
            }
        }
        Ok(())
    }

    /// The units that bring every class near the size of the largest.
    fn units(self, graph: &Graph, calibration: &Calibration, ops: &[(&Op, Link)]) -> Result<ValueMap<Vec<f32>>> {
        let class = |at| self.shared.find(at);
        let classes = (0..self.shared.len()).filter(|&at| class(at) == at).count();
        // For each class, the size that was seen and the size that it may truly have.
        let mut sizes = vec![[0f64; 2]; self.shared.len()];
        let mut grow = |at, seen: f64, size: &Size| {
            if seen > 0.0 {
                let sizes = &mut sizes[class(at)];
                *sizes = [sizes[0].max(seen), sizes[1].max(seen * size.doubt(classes))];
            }
        };
        for value in self.starts.keys().filter(|value| graph.demand(value).computed || graph.demand(value).output) {
            izip!(self.elements(value), calibration.sizes(value)).for_each(|(at, size)| grow(at, size.peak(), size));
        }
        for (op, _) in
            ops.iter().filter(|(op, link)| *link == Link::Forest && self.starts.contains_key(&op.operands[0]))
        {
            let (x, headroom) = (&op.operands[0], calibration.headroom(Precision::Int16));
            let mut thresholds = vec![0f32; x.shape()[1]];
            for test in Forest::from_attrs(&op.attrs)?.tests().filter(|it| it.threshold.abs() < GREATEST_THRESHOLD) {
                thresholds[test.feature] = thresholds[test.feature].max(test.threshold.abs());
            }
            for (at, feature, size) in izip!(self.elements(x), channels(op, x), calibration.sizes(x)) {
                grow(at, calibration.feature_reach(thresholds[feature].into(), size.peak() * headroom), size);
            }
        }
        let largest = sizes.iter().map(|size| size[0]).fold(0.0, f64::max);
        let unit = |size: f64| match largest / size {
            ratio if ratio >= LEAST_RATIO => (-ratio.log2().floor().min(MOST_BITS)).exp2() as f32,
            _ => 1.0,
        };
        // A class of unknown size takes the finest unit, so that its weights cannot dwarf the others.
        let finest = sizes.iter().filter(|size| size[0] > 0.0).map(|size| unit(size[1])).fold(1.0, f32::min);
        let of_element = |at| if sizes[class(at)][0] > 0.0 { unit(sizes[class(at)][1]) } else { finest };
        Ok(self.starts.keys().map(|value| (value.clone(), self.elements(value).map(of_element).collect())).collect())
    }
}

/// The graph's function with the values of some regions in their units, and the units of its ports.
pub(super) fn apply(
    graph: &Graph,
    converted: &Converted,
    regions: &[&Region],
    registry: &Registry,
) -> Result<(Op, Host)> {
    let units = regions.iter().flat_map(|region| &region.units).filter(|(_, units)| units.iter().any(|&it| it != 1.0));
    let units = units.map(|(value, units)| (value.clone(), &units[..])).collect();
    let mut rewriter = Rewriter { graph, units, builder: Builder::new(registry), scaled: ValueMap::default() };
    let body = graph.body();
    let at_host = |port: &Value| converted.integers.contains_key(port);
    for arg in &body.args {
        // A float port stays as it is. A division has no integer form, so that this one is done before any rounding.
        let scaled = if at_host(arg) { arg.clone() } else { rewriter.with_units("nn.div", arg, arg.clone(), 1)? };
        rewriter.scaled.insert(arg.clone(), scaled);
    }
    for (op, node) in izip!(body.body(), &graph.nodes) {
        rewriter.builder.location = op.location.clone();
        let results = rewriter.rewrite(op, link(graph, op, node.role))?;
        rewriter.scaled.extend(op.results.iter().cloned().zip(results));
    }
    rewriter.builder.location = Location::default();
    let output = |output| if at_host(output) { Ok(rewriter.scaled[output].clone()) } else { rewriter.real(output) };
    let outputs = body.yielded().iter().map(output).try_collect()?;
    let columns = |ports: &[Value]| {
        let units = ports.iter().flat_map(|port| {
            (0..port.ty().count()).map(|at| if at_host(port) { rewriter.unit(port, at) } else { 1.0 }).collect_vec()
        });
        units.map(|unit| Column { unit, ..Column::default() }).collect()
    };
    let host = Host { inputs: columns(&body.args), outputs: columns(body.yielded()), source: None };
    let regions = vec![rewriter.builder.finish(body.args.clone(), builtin::RETURN, outputs)];
    Ok((Op { regions, ..graph.function.clone() }, host))
}

struct Rewriter<'a> {
    graph: &'a Graph,
    units: ValueMap<&'a [f32]>,
    builder: Builder<'a>,
    /// What stands for each value of the graph, in its units.
    scaled: ValueMap<Value>,
}

impl Rewriter<'_> {
    fn unit(&self, value: &Value, at: usize) -> f32 {
        self.units.get(value).map_or(1.0, |units| units[at])
    }

    /// The unit of each feature or channel.
    fn by_channel(&self, op: &Op, value: &Value) -> Vec<f32> {
        let firsts = channels(op, value).enumerate().unique_by(|&(_, channel)| channel);
        firsts.map(|(at, _)| self.unit(value, at)).collect()
    }

    fn constant(&mut self, tensor: Tensor) -> Result<Value> {
        self.builder.value(nn::CONSTANT, &[], attrs! { value = tensor })
    }

    /// An op of `x` and some power of the units of `value`.
    fn with_units(&mut self, name: &'static str, value: &Value, x: Value, power: i32) -> Result<Value> {
        let Some(units) = self.units.get(value) else { return Ok(x) };
        let units = Tensor::from_floats(value.shape(), units.iter().map(|unit| unit.powi(power)).collect())?;
        let units = self.constant(compact(units)?)?;
        self.builder.value(name, &[x, units], attrs!())
    }

    fn real(&mut self, value: &Value) -> Result<Value> {
        self.with_units("nn.mul", value, self.scaled[value].clone(), 1)
    }

    fn rewrite(&mut self, op: &Op, link: Link) -> Result<Vec<Value>> {
        let (graph, mut attrs) = (self.graph, op.attrs.clone());
        let is_touched = op.operands.iter().chain(&op.results).any(|value| self.units.contains_key(value));
        if link == Link::Other || !is_touched {
            return self.on_real_values(op);
        }
        let (x, result) = (graph.varying(op)[0], op.result()?);
        let mut operands = op.operands.iter().map(|operand| self.scaled[operand].clone()).collect_vec();
        let constants = op.operands.iter().enumerate().filter_map(|(at, it)| Some((at, graph.constants.get(it)?)));
        match link {
            Link::Keeps | Link::Scales => {
                for (index, constant) in constants {
                    let before = |at| if link == Link::Scales { self.unit(x, at) } else { 1.0 };
                    let factors = (0..result.ty().count()).map(|at| before(at) / self.unit(result, at)).collect_vec();
                    let scaled = times(&constant.broadcast(result.shape())?, |at| factors[at])?;
                    operands[index] = self.constant(compact(scaled)?)?;
                }
            }
            Link::Layer => {
                let (from, to) = (self.by_channel(op, x), self.by_channel(op, result));
                for (index, constant) in constants {
                    let (shape, strides) = (constant.shape(), shape::strides(constant.shape()));
                    let factor = |at: usize| match index {
                        1 if op.name == nn::CONV => {
                            let (output, channel) = (at / strides[0], at / strides[1] % shape[1]);
                            let group = output / (to.len() * shape[1] / from.len());
                            from[group * shape[1] + channel] / to[output]
                        }
                        1 => from[at / to.len()] / to[at % to.len()],
                        _ => 1.0 / to[at],
                    };
                    let scaled = times(constant, factor)?;
                    operands[index] = self.constant(scaled)?;
                }
            }
            Link::Forest => {
                let units = self.by_channel(op, x);
                let forest = Forest::from_attrs(&op.attrs)?.map_branches(|mut branch| {
                    branch.test.threshold /= units[branch.test.feature];
                    branch
                })?;
                attrs = forest.attrs()?;
            }
            Link::Moves | Link::Other => {}
        }
        let made = self.builder.value(op.name.clone(), &operands, attrs)?;
        Ok(vec![if link == Link::Forest { self.with_units("nn.mul", result, made, -1)? } else { made }])
    }

    fn on_real_values(&mut self, op: &Op) -> Result<Vec<Value>> {
        let (mut outside, mut mapping) = (Vec::new(), ValueMap::default());
        op.walk(&mut |nested| outside.extend(&nested.operands));
        for operand in outside.into_iter().unique() {
            if self.scaled.contains_key(operand) {
                mapping.insert(operand.clone(), self.real(operand)?);
            }
        }
        let results = self.builder.push(op.duplicate(&mut mapping));
        izip!(&op.results, results).map(|(value, made)| self.with_units("nn.mul", value, made, -1)).collect()
    }
}

/// A constant with each element times a factor.
fn times(tensor: &Tensor, factor: impl Fn(usize) -> f32) -> Result<Tensor> {
    let values = tensor.floats()?.iter().enumerate().map(|(at, value)| value * factor(at));
    Tensor::from_floats(tensor.shape(), values.collect())
}

/// A constant with a size of 1 on each axis along which it does not vary.
fn compact(mut tensor: Tensor) -> Result<Tensor> {
    for axis in 0..tensor.shape().len() {
        let first = tensor.sliced(axis, 0, 1)?;
        if first.broadcast(tensor.shape())? == tensor {
            tensor = first;
        }
    }
    Ok(tensor)
}
