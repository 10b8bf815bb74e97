//! An outside crate's op and function work in rules, in saturation and in the checker.

use gaia_dialects::ir::{Dialect, Elem, OpDef, Registry, Tensor, Type, parse, shape};
use gaia_dialects::{attrs, bail, ensure};
use gaia_rewrites::{Function, RuleSet, Settings, Verdict, check_rules, saturate};

/// `lab.sample` keeps every n-th row and column of an image.
fn registry() -> Registry {
    fn sampled(dims: &[usize], strides: &[usize]) -> gaia_dialects::Result<Vec<usize>> {
        let (&[n, c, h, w], &[down, across]) = (dims, strides) else { bail!("expected an image and two strides") };
        ensure!(down > 0 && across > 0, "a stride is zero");
        Ok(vec![n, c, h.div_ceil(down), w.div_ceil(across)])
    }
    let sample = OpDef::new("lab.sample", "Subsamples an image.")
        .operands(&["x"])
        .attr::<Vec<usize>>("strides", "Down, and across.")
        .infer(|x, attrs| Ok(vec![Type::tensor(&sampled(x[0].shape(), &attrs.get::<Vec<_>>("strides")?)?, Elem::F32)]))
        .eval(|x: &[Tensor], attrs| {
            let (by, mut steps) = (attrs.get::<Vec<usize>>("strides")?, shape::strides(x[0].shape()));
            steps[2..].iter_mut().zip(&by).for_each(|(step, by)| *step *= by);
            let dims = sampled(x[0].shape(), &by)?;
            Ok(vec![x[0].gather(&dims, shape::offsets(&dims, &steps))?])
        });
    let mut registry = gaia_dialects::registry();
    registry.add(Dialect { name: "lab", summary: "A test.", ops: vec![sample] });
    registry
}

fn rules(strides: &str, registry: &Registry) -> RuleSet {
    let mut rules = RuleSet::default();
    rules.functions.add(Function::new("is_square", &["x"], "Whether an image is square.", |scope, args| {
        Ok(matches!(scope.ty(&args[0])?.shape(), [.., h, w] if h == w).into())
    }));
    let left = "lab.sample(lab.sample(x, strides = s), strides = t)";
    let text = format!("exact rule twice: {left} => lab.sample(x, strides = {strides}) if is_square(x)");
    rules.add_text("lab.rules", &text, registry).unwrap();
    rules
}

#[test]
fn the_checker_finds_lists_for_an_unknown_op() {
    let registry = registry();
    assert!(check_rules(&rules("s * t", &registry)).passed());
    assert!(matches!(check_rules(&rules("s + t - 1", &registry)).0[0].verdict, Verdict::Unsound(_)));
}

#[test]
fn saturation_computes_list_attributes() {
    let text = r#"func.func @main(%x: tensor<1x1x6x6xf32>) -> tensor<1x1x1x3xf32> {
      %0 = "lab.sample"(%x) {strides = [2, 1]} : (tensor<1x1x6x6xf32>) -> tensor<1x1x3x6xf32>
      %1 = "lab.sample"(%0) {strides = [3, 2]} : (tensor<1x1x3x6xf32>) -> tensor<1x1x1x3xf32>
      return %1 : tensor<1x1x1x3xf32>
    }"#;
    let (registry, mut module) = (registry(), parse("test", text).unwrap());
    saturate(&mut module.ops[0], &rules("s * t", &registry), &registry, &Settings::default()).unwrap();
    let [only] = module.ops[0].regions[0].body() else { panic!("{module}") };
    assert_eq!(only.attrs, attrs! { strides = vec![6usize, 2] });
}
