//! The pattern rewriter keeps the use-def chains right, and stops on patterns that are not.

use gaia_dialects::builtin::{RETURN, function};
use gaia_dialects::ir::{Builder, Elem, Module, Op, Type, UseDef, Value, apply_patterns, verify};
use gaia_dialects::{Interpreter, Result, attrs, registry};
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

fn random_model(seed: u64) -> Module {
    let (registry, mut random) = (registry(), ChaCha8Rng::seed_from_u64(seed));
    let (mut builder, mut values) = (Builder::new(&registry), vec![Value::new(Type::tensor(&[2], Elem::F32))]);
    for _ in 0..random.random_range(1..30) {
        let (name, count) = *[("nn.neg", 1), ("nn.neg", 1), ("nn.abs", 1), ("nn.max", 2)].choose(&mut random).unwrap();
        let operands = [values.last(), values.choose(&mut random)].map(|value| value.unwrap().clone());
        values.push(builder.value(name, &operands[..count], attrs!()).unwrap());
    }
    let outputs = [values.last(), values.choose(&mut random)].map(|value| value.unwrap().clone());
    Module {
        ops: vec![function("main", builder.finish(values[..1].to_vec(), RETURN, outputs.into()))],
        ..Module::default()
    }
}

fn negated<'c>(value: &Value, chains: &'c UseDef) -> Option<&'c Value> {
    chains.defining_op(value).filter(|op| op.name == "nn.neg").map(|op| &op.operands[0])
}

fn cancel(op: &Op, chains: &UseDef, _: &mut Builder) -> Result<Option<Vec<Value>>> {
    Ok((op.name == "nn.neg").then(|| negated(&op.operands[0], chains)).flatten().map(|x| vec![x.clone()]))
}

/// max(-a, -b) is -min(a, b), and |-a| is |a|. The first makes work for the other patterns.
fn sink(op: &Op, chains: &UseDef, builder: &mut Builder) -> Result<Option<Vec<Value>>> {
    assert!(op.operands.iter().all(|operand| chains.users(operand).count() == chains.use_count(operand)));
    let inner: Option<Vec<_>> = op.operands.iter().map(|operand| negated(operand, chains).cloned()).collect();
    match (&*op.name, inner) {
        ("nn.abs", Some(inner)) => builder.op("nn.abs", &inner, attrs!()).map(Some),
        ("nn.max", Some(inner)) => {
            builder.op("nn.min", &inner, attrs!()).and_then(|least| builder.op("nn.neg", &least, attrs!())).map(Some)
        }
        _ => Ok(None),
    }
}

#[test]
fn rewriting_reaches_a_fixed_point_with_the_same_values_and_no_dead_op() {
    let (registry, mut total) = (registry(), 0);
    let run = |module: &Module| Interpreter::new(module, &registry).unwrap().run_rows(&[vec![1.5, -2.0]]).unwrap();
    for seed in 0..300 {
        let mut module = random_model(seed);
        let expected = run(&module);
        total += apply_patterns(&mut module.ops[0].regions[0], &registry, &[&cancel, &sink]).unwrap();
        verify(&module, &registry).unwrap();
        assert_eq!(run(&module), expected, "seed {seed}");
        let body = &mut module.ops[0].regions[0];
        assert_eq!(apply_patterns(body, &registry, &[&cancel, &sink]).unwrap(), 0, "seed {seed}");
        let chains = UseDef::new(body);
        assert!(body.ops.iter().flat_map(|op| &op.results).all(|result| chains.use_count(result) > 0), "seed {seed}");
    }
    assert!(total > 1000, "{total}");
}

#[test]
fn faulty_patterns_are_named_and_leave_a_valid_block() {
    let again =
        |op: &Op, _: &UseDef, builder: &mut Builder| builder.op(op.name.clone(), &op.operands, attrs!()).map(Some);
    let widen = |op: &Op, _: &UseDef, builder: &mut Builder| {
        builder.op("nn.broadcast", &op.operands[..1], attrs! { shape = vec![3usize, 2] }).map(Some)
    };
    for (pattern, message) in
        [(&again as _, "the patterns never stop rewriting 'nn."), (&widen as _, "a pattern changes the types of 'nn.")]
    {
        let mut module = random_model(1);
        let error = apply_patterns(&mut module.ops[0].regions[0], &registry(), &[pattern]).unwrap_err();
        assert!(error.message().starts_with(message), "{error}");
        verify(&module, &registry()).unwrap();
    }
}
