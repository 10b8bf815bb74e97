//! Lowers `sched` to `kernel`.
//!
//! Each kernel's work is first written out in full, as short *steps* whose addresses are relative. Steps that repeat
//! are then rolled back into loops. Remainders, first and last trips, and transfers that fall between blocks thus need
//! no code of their own.

mod block;
mod emit;
mod finish;
mod fixed;
mod forest;
mod gather;
mod labels;
mod lanewise;
mod packed;
mod program;
mod reroll;
mod step;
mod terms;
mod update;

pub use emit::Rolled;

use std::collections::BTreeMap;

use gaia_dialects::builtin::{EVENTS, RETURN};
use gaia_dialects::ir::{Attrs, Builder, Elem, Op, Region, Registry, Type, Value};
use gaia_dialects::kernel::{self, Port, Turn};
use gaia_dialects::sched::GraphSchedule;
use gaia_dialects::{Result, attrs};
use itertools::Itertools;

use crate::PassDef;
use crate::plan::{Item, Network, Node, Plan};

pub fn pass() -> PassDef {
    let summary = "Turns scheduled nests into kernels, with the channels and relays between them.";
    PassDef::new("convert-sched-to-kernel", summary, |module, _, context| {
        for function in module.functions_mut() {
            let network = Network::new(function, context.registry)?;
            let graph = GraphSchedule::read(function).map_err(|error| error.at(&function.location))?;
            let schedules = network.schedules()?;
            let plan = Plan::new(&network, &schedules, &graph).map_err(|error| error.at(&function.location))?;
            context.count("kernels", plan.kernels().count());
            *function = generate(function, &plan, context.registry)?;
        }
        Ok(())
    })
}

/// The function of kernels that carries out a plan for `function`.
pub fn generate(function: &Op, plan: &Plan, registry: &Registry) -> Result<Op> {
    graph_of(function, plan, registry, |kernel| {
        Rolled::new(plan, kernel, plan.graph.unroll_of(kernel))?.emit(registry, true)
    })
}

/// The same with kernels that do nothing, which is enough to place them.
pub fn outline(function: &Op, plan: &Plan, registry: &Registry) -> Result<Op> {
    graph_of(function, plan, registry, |kernel| {
        let ports = plan.routes_of(kernel).into_iter().flatten();
        let ports = ports.map(|route| Value::new(program::port_type(plan, route))).collect();
        Ok(Builder::new(registry).finish(ports, kernel::YIELD, Vec::new()))
    })
}

/// A `kernel.program` with this body, outside any graph.
pub fn lone_program(plan: &Plan, kernel: usize, body: Region) -> Op {
    let channel = |route: usize| Value::new(plan.routes[route].channel.carrying(plan.carried_by(&plan.routes[route])));
    let [operands, results] = plan.routes_of(kernel).map(|routes| routes.into_iter().map(channel).collect());
    program(plan, kernel, [operands, results], body)
}

fn program(plan: &Plan, kernel: usize, [operands, results]: [Vec<Value>; 2], body: Region) -> Op {
    let (attrs, location) = labels::of_kernel(plan, kernel);
    Op { results, ..Op::new(kernel::PROGRAM, operands, attrs, Vec::new()) }.with_region(body).at(&location)
}

/// The words that a kernel sends to others on a route in one call.
fn words_sent(plan: &Plan, kernel: usize, route: usize) -> usize {
    let words = |item: &Item| match item {
        Item::Put { route: own, lanes, .. } if *own == route => plan.words_on(route, lanes.len()),
        _ => 0,
    };
    plan.programs[kernel].iter().map(words).sum::<usize>() * plan.graph.rounds
}

fn graph_of(function: &Op, plan: &Plan, registry: &Registry, body_of: impl Fn(usize) -> Result<Region>) -> Result<Op> {
    let (body, groups) = (&function.regions[0], plan.graph.groups);
    let events = plan.graph.events_on_port() * groups;
    let stacked = |value: &Value| [&[events][..usize::from(events > 1)], value.shape()].concat();
    let with_events = |mut attrs: Attrs| {
        if events > 1 {
            attrs.set("events", events);
        }
        attrs
    };
    let args = body.args.iter().map(|arg| Value::new(Type::tensor(&stacked(arg), Elem::F32))).collect_vec();
    let mut bodies: Vec<_> = plan.kernels().map(body_of).try_collect()?;
    let (mut builder, mut outputs) = (Builder::new(registry), Vec::new());
    for group in 0..groups {
        let attrs = |port: Port| Port { turn: Turn { group, groups }, ..port }.attrs();
        let channels =
            plan.routes.iter().map(|route| Value::new(route.channel.carrying(plan.carried_by(route)))).collect_vec();
        for (input, channel) in plan.work.inputs.iter().zip(&channels) {
            let op =
                Op::new(kernel::INPUT, vec![args[input.tensor].clone()], with_events(attrs(input.port)), Vec::new());
            builder.push(Op { results: vec![channel.clone()], ..op });
        }
        let copies = |bodies: &[Region]| bodies.iter().map(|body| body.duplicate(&mut Default::default())).collect();
        let own = if group + 1 < groups { copies(&bodies) } else { std::mem::take(&mut bodies) };
        add_programs(&mut builder, plan, &channels, own)?;
        let ports = plan.work.outputs.iter().zip(&channels[plan.work.inputs.len()..]);
        outputs.extend(ports.map(|(output, channel)| (output.tensor, (attrs(output.port), channel.clone()))));
    }
    let mut results = Vec::new();
    for (tensor, value) in body.yielded().iter().enumerate() {
        let (ports, operands): (Vec<_>, Vec<_>) = outputs.extract_if(.., |it| it.0 == tensor).map(|it| it.1).unzip();
        let attrs = with_events(attrs! { shape = stacked(value), ports = ports });
        results.push(builder.value(kernel::OUTPUT, &operands, attrs)?);
    }
    let mut lowered =
        Op::new(function.name.clone(), Vec::new(), function.attrs.clone(), Vec::new()).at(&function.location);
    GraphSchedule::erase(&mut lowered);
    if events > 1 {
        lowered.attrs.set(EVENTS, events);
    }
    Ok(lowered.with_region(builder.finish(args, RETURN, results)))
}

/// The kernels of one group of ports, which has these channels for the routes.
fn add_programs(builder: &mut Builder, plan: &Plan, channels: &[Value], bodies: Vec<Region>) -> Result<()> {
    // What the kernels before its writer read in place of a route, and the words that cross it.
    let mut fed_back = BTreeMap::<usize, (Value, usize)>::new();
    let (first_program, first_id) =
        (builder.ops.len(), builder.ops.iter().filter(|op| op.name == kernel::CLOSE).count());
    for (index, body) in plan.kernels().zip(bodies) {
        let [reads, writes] = plan.routes_of(index);
        for &route in &writes {
            fed_back.entry(route).and_modify(|entry| entry.1 = words_sent(plan, index, route));
        }
        let read = |&at: &usize| match plan.routes[at].writer > Node::Kernel(index) {
            true => fed_back.entry(at).or_insert_with(|| (Value::new(channels[at].ty().clone()), 0)).0.clone(),
            false => channels[at].clone(),
        };
        let ports = [reads.iter().map(read).collect(), writes.iter().map(|&at| channels[at].clone()).collect()];
        builder.push(program(plan, index, ports, body));
    }
    for (at, (route, (stream, words))) in fed_back.into_iter().enumerate() {
        let op = Op::new(kernel::FEEDBACK, Vec::new(), attrs! { id = first_id + at, words = words }, Vec::new());
        builder.ops.insert(first_program + at, Op { results: vec![stream], ..op });
        builder.value(kernel::CLOSE, &channels[route..=route], attrs! { id = first_id + at })?;
    }
    Ok(())
}
