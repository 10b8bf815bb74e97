//! The scalar ops of a nest's body.

use super::SCALAR;
use crate::elementwise::{FUNCTIONS, Function};
use crate::ir::{Elem, OpDef, Region, Type, Value, ValueMap};
use crate::{Result, ensure, error};

const F32: Type = Type::Scalar(Elem::F32);

pub(super) fn ops() -> impl Iterator<Item = OpDef> {
    let constant =
        OpDef::new(SCALAR, "A constant number.").attr::<f32>("value", "The number.").infer(|_, _| Ok(vec![F32]));
    let function = |function: &Function| {
        function.declare("loop", "on scalars").infer(|types, _| {
            ensure!(types.iter().all(|ty| *ty == F32), "expected f32 operands");
            Ok(vec![F32])
        })
    };
    std::iter::once(constant).chain(FUNCTIONS.iter().map(function))
}

/// A scalar region compiled to steps over numbered slots. The arguments have the first slots.
#[derive(Clone, Debug)]
pub struct ScalarProgram {
    initial: Vec<f32>,
    steps: Vec<(&'static Function, [usize; 3])>,
    pub yielded: Vec<usize>,
}

impl ScalarProgram {
    pub fn new(region: &Region) -> Result<Self> {
        ensure!(region.args.iter().all(|arg| *arg.ty() == F32), "a scalar region takes f32 arguments");
        let mut slots: ValueMap<usize> = region.args.iter().cloned().zip(0..).collect();
        let (mut initial, mut steps) = (vec![0.0; region.args.len()], Vec::new());
        let slot_of = |slots: &ValueMap<usize>, value: Option<&Value>| {
            value.and_then(|value| slots.get(value).copied()).ok_or_else(|| error!("a body uses a value from outside"))
        };
        for op in region.body() {
            match Function::named(op.mnemonic()).filter(|_| op.dialect() == "loop") {
                Some(function) => {
                    let [a, b] = [slot_of(&slots, op.operands.first())?, slot_of(&slots, op.operands.last())?];
                    steps.push((function, [a, b, initial.len()]));
                }
                None => ensure!(op.name == SCALAR, "'{}' cannot be in a scalar body", op.name),
            }
            slots.insert(op.result()?.clone(), initial.len());
            initial.push(op.attrs.optional("value")?.unwrap_or(0.0));
        }
        let yielded = region.yielded().iter().map(|value| slot_of(&slots, Some(value))).collect::<Result<_>>()?;
        Ok(Self { initial, steps, yielded })
    }

    /// Fresh slots, for [`Self::run`].
    pub fn slots(&self) -> Vec<f32> {
        self.initial.clone()
    }

    pub fn run(&self, slots: &mut [f32]) {
        for &(function, [a, b, result]) in &self.steps {
            slots[result] = (function.apply)(slots[a], slots[b]);
        }
    }
}

/// The function that joins partial results, if a body is `combiner(accumulator, term)` with its last argument as the
/// accumulator. Only then may the steps of the reduction be regrouped.
pub fn combiner(body: &Region) -> Option<&'static Function> {
    let ([result], Some(accumulator)) = (body.yielded(), body.args.last()) else { return None };
    let last = body.body().iter().find(|op| op.results.contains(result))?;
    let uses = body.use_counts();
    let alone = last.operands.contains(accumulator) && uses.get(accumulator) == Some(&1);
    Function::named(last.mnemonic()).filter(|function| alone && function.identity().is_some())
}
