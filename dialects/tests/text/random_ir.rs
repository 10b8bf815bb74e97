//! Random modules that use all of the syntax. Their ops belong to no dialect.

use gaia_dialects::attrs;
use gaia_dialects::builtin::{RETURN, function};
use gaia_dialects::ir::{
    AffineExpr, AffineMap, Attr, Attrs, Elem, Location, Module, Op, Position, Region, Tensor, Type, Value,
};
use itertools::Itertools;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

pub fn random_module(seed: u64) -> Module {
    let mut generator = Generator(ChaCha8Rng::seed_from_u64(seed));
    Module { attrs: generator.attrs(1), ops: generator.region(&[], 3).ops }
}

struct Generator(ChaCha8Rng);

impl Generator {
    fn pick<T: Clone>(&mut self, items: &[T]) -> T {
        items.choose(&mut self.0).unwrap().clone()
    }

    fn up_to<T>(&mut self, most: usize, mut item: impl FnMut(&mut Self) -> T) -> Vec<T> {
        (0..self.0.random_range(0..=most)).map(|_| item(self)).collect()
    }

    fn name(&mut self) -> String {
        let parts = "a|loc|true|0|.|$|-| |\"|\\|\n|\r|\0|//|#x = 1|%0|}|é|\u{1F600}|\u{feff}".split('|').collect_vec();
        self.up_to(3, |this| this.pick(&parts)).concat()
    }

    fn float(&mut self) -> f32 {
        // The last is rounded wrongly when its shortest decimal is read as a double first.
        let edges = [0.0, -0.0, 1e-45, 1e16, f32::MAX, f32::INFINITY, f32::NEG_INFINITY, f32::NAN, 7.038531e-26];
        if self.0.random() { self.pick(&edges) } else { f32::from_bits(self.0.random()) }
    }

    fn int(&mut self) -> i64 {
        if self.0.random() { self.pick(&[0, 1, -1, i64::MIN, i64::MAX]) } else { self.0.random() }
    }

    fn elem(&mut self) -> Elem {
        self.pick(&[Elem::F32, Elem::F32, Elem::I1, Elem::I8, Elem::U8, Elem::I16, Elem::I32, Elem::I64])
    }

    fn shape(&mut self) -> Vec<usize> {
        self.up_to(3, |this| this.pick(&[0, 1, 1, 2, 3, 11, 11]))
    }

    fn ty(&mut self) -> Type {
        let elem = self.elem();
        let tensor = Type::tensor(&self.shape(), elem);
        let stream = Type::Dialect("test.stream".into(), elem);
        self.pick(&[Type::Scalar(elem), Type::Index, tensor, Type::Vector(8, elem), Type::MemRef(5, elem), stream])
    }

    fn tensor(&mut self) -> Tensor {
        let shape = self.shape();
        let written = if self.0.random_ratio(1, 5) { &[] } else { &shape[..] };
        let elements = 0..written.iter().product::<usize>();
        let tensor = match self.elem() {
            Elem::F32 => Tensor::from_floats(written, elements.map(|_| self.float()).collect()),
            elem => Tensor::from_ints(written, elem, elements.map(|_| self.int()).collect()),
        };
        tensor.unwrap().broadcast(&shape).unwrap()
    }

    fn map(&mut self) -> AffineMap {
        let dims = self.0.random_range(0..4);
        let result = |this: &mut Self| AffineExpr {
            coefficients: (0..dims).map(|_| this.0.random_range(-2..3)).collect(),
            constant: this.0.random_range(-2..3),
        };
        AffineMap { dims, results: self.up_to(3, result) }
    }

    fn attr(&mut self, depth: usize) -> Attr {
        match self.0.random_range(0..if depth == 0 { 8 } else { 10 }) {
            0 => Attr::Unit,
            1 => self.0.random::<bool>().into(),
            2 => self.int().into(),
            3 => self.float().into(),
            4 => self.name().into(),
            5 => self.tensor().into(),
            6 => self.map().into(),
            7 => self.ty().into(),
            8 => self.up_to(3, |this| this.attr(depth - 1)).into(),
            _ => self.attrs(depth - 1).into(),
        }
    }

    fn attrs(&mut self, depth: usize) -> Attrs {
        self.up_to(3, |this| (this.name(), this.attr(depth))).into_iter().collect()
    }

    fn location(&mut self) -> Location {
        let names = self.up_to(2, Self::name).into_iter().unique().map(Into::into).collect();
        let (line, column) = (self.0.random_range(0..99), self.0.random_range(0..99));
        Location { names, position: Some(Position { file: self.name().into(), line, column }) }
    }

    fn operands(&mut self, visible: &[Value]) -> Vec<Value> {
        self.up_to(3, |this| visible.choose(&mut this.0).cloned()).into_iter().flatten().collect()
    }

    fn op(&mut self, visible: &mut Vec<Value>, depth: usize) -> Op {
        let op = if depth > 0 && self.0.random_ratio(1, 4) {
            let mut body = self.region_with_args(&[], depth - 1);
            body.ops.push(Op::new(RETURN, self.operands(&body.args), attrs!(), Vec::new()).at(&self.location()));
            function(&self.name(), body)
        } else {
            let name = format!("test.{}", self.name());
            let op = Op::new(name, self.operands(visible), self.attrs(2), self.up_to(2, Self::ty));
            Op { regions: self.up_to(depth.min(2), |this| this.region_with_args(visible, depth - 1)), ..op }
        };
        visible.extend(op.results.iter().cloned());
        op.at(&self.location())
    }

    fn region(&mut self, outside: &[Value], depth: usize) -> Region {
        let mut visible = outside.to_vec();
        Region { args: Vec::new(), ops: self.up_to(4, |this| this.op(&mut visible, depth)) }
    }

    fn region_with_args(&mut self, outside: &[Value], depth: usize) -> Region {
        let args = self.up_to(2, |this| Value::new(this.ty()));
        Region { ops: self.region(&[outside, &args].concat(), depth).ops, args }
    }
}
