//! The steps of a scikit-learn pipeline that fill in, encode and join columns.

use itertools::Itertools;

use super::trees::{list, matrix};
use crate::ir::{Attrs, Elem, Tensor, Value};
use crate::onnx::lowering::Nn;
use crate::onnx::numbers::as_float;
use crate::onnx::numbers::{join, map, numbers, tensor, zip};
use crate::onnx::operator::{OnIntegers, Operator, Role};
use crate::{Result, ensure};

pub fn operators() -> Vec<Operator> {
    vec![imputer(), one_hot_encoder(), label_encoder(), vectorizer()]
}

/// Whichever of a list of floats and a list of integers is given, as floats.
fn either_list(attrs: &Attrs, floats: &str, integers: &str) -> Result<Vec<f32>> {
    let integers: Vec<f32> = list::<i64>(attrs, integers)?.into_iter().map(as_float).try_collect()?;
    Ok([list::<f32>(attrs, floats)?, integers].concat())
}

fn same(a: f64, b: f32) -> bool {
    a == b.into() || (a.is_nan() && b.is_nan())
}

/// 1 where x is the number `key`, which may be NaN.
fn matches(nn: &mut Nn, x: &Value, key: f32) -> Result<Value> {
    if key.is_nan() {
        return nn.is_number(x).and_then(|number| nn.not(&number));
    }
    nn.scalar(key).and_then(|key| nn.equal(x, &key))
}

/// The value that Imputer replaces, and what by.
fn replacements(shape: &[usize], attrs: &Attrs) -> Result<(f32, Tensor)> {
    let (values, [_, features]) = (either_list(attrs, "imputed_value_floats", "imputed_value_int64s")?, matrix(shape)?);
    ensure!([1, features].contains(&values.len()), "it has {} values for {features} features", values.len());
    let missing = match attrs.raw("imputed_value_int64s") {
        Some(_) => as_float(attrs.optional("replaced_value_int64")?.unwrap_or(0))?,
        None => attrs.optional("replaced_value_float")?.unwrap_or(0.0),
    };
    Ok((missing, Tensor::from_floats(&[values.len()], values)?))
}

fn imputer() -> Operator {
    Operator::ml("Imputer", "X, with each missing value replaced.", &["X"])
        .on_integers(OnIntegers::Moves)
        .attr::<Vec<f32>>("imputed_value_floats", "One replacement, or one for each feature.")
        .attr::<Vec<i64>>("imputed_value_int64s", "The same, for integers.")
        .attr::<f32>("replaced_value_float", "What stands for a missing value; 0 by default.")
        .attr::<i64>("replaced_value_int64", "The same, for integers.")
        .eval(|x, attrs| {
            let (missing, values) = replacements(x[0].shape(), attrs)?;
            zip(&[x[0].clone(), values], x[0].elem(), |v| v[usize::from(same(v[0], missing))])
        })
        .nn(|nn, x, attrs| {
            let (missing, values) = replacements(x[0].shape(), attrs)?;
            let (absent, values) = (matches(nn, &x[0], missing)?, nn.constant(values)?);
            nn.choose(&absent, &values, &x[0])
        })
}

fn categories(attrs: &Attrs) -> Result<Vec<f32>> {
    attrs.get::<Vec<i64>>("cats_int64s")?.into_iter().map(as_float).collect()
}

fn one_hot_encoder() -> Operator {
    Operator::ml("OneHotEncoder", "A new last axis that is 1 at the category of X, and 0 elsewhere.", &["X"])
        .on_integers(OnIntegers::Reads)
        .attr::<Vec<i64>>("cats_int64s", "The categories.")
        .attr_or(
            "zeros",
            1i64,
            "Whether an unknown category gives only zeros, as by default. If not, the host refuses it.",
        )
        .categories(|attrs| (attrs.get::<i64>("zeros")? == 0).then(|| categories(attrs)).transpose())
        .eval(|x, attrs| {
            let (categories, values) = (categories(attrs)?, numbers(&x[0]));
            let hot = values.iter().cartesian_product(&categories).map(|(x, &key)| same(x.trunc(), key).into());
            tensor(&[x[0].shape(), &[categories.len()]].concat(), Elem::F32, hot)
        })
        .nn(|nn, x, attrs| nn.truncate(&x[0]).and_then(|whole| nn.equals_each(&whole, &categories(attrs)?)))
}

/// LabelEncoder's keys, their values, and the value of any other key.
fn mapping(attrs: &Attrs) -> Result<(Vec<f32>, Vec<f32>, f32)> {
    let keys = either_list(attrs, "keys_floats", "keys_int64s")?;
    let values = either_list(attrs, "values_floats", "values_int64s")?;
    ensure!(!keys.is_empty() && keys.len() == values.len(), "it has {} keys for {} values", keys.len(), values.len());
    let other = match attrs.raw("values_int64s") {
        Some(_) => as_float(attrs.optional("default_int64")?.unwrap_or(-1))?,
        None => attrs.optional("default_float")?.unwrap_or(-0.0),
    };
    // Of equal keys the last counts.
    let identity = |key: f32| if key.is_nan() { u32::MAX } else { (key + 0.0).to_bits() };
    let (keys, values) = keys.into_iter().zip(values).rev().unique_by(|&(key, _)| identity(key)).unzip();
    Ok((keys, values, other))
}

fn label_encoder() -> Operator {
    Operator::ml("LabelEncoder", "For each element of X, the value of that key.", &["X"])
        .on_integers(OnIntegers::Reads)
        .attr::<Vec<f32>>("keys_floats", "The keys.")
        .attr::<Vec<i64>>("keys_int64s", "The same, as integers.")
        .attr::<Vec<f32>>("values_floats", "The value of each key.")
        .attr::<Vec<i64>>("values_int64s", "The same, as integers.")
        .attr::<f32>("default_float", "The value of any other key; 0 by default.")
        .attr::<i64>("default_int64", "The same for integer values; -1 by default.")
        .attr::<String>("default_string", "It matters only for strings, which are refused.")
        .eval(|x, attrs| {
            let ((keys, values, other), x) = (mapping(attrs)?, tensor(x[0].shape(), Elem::F32, numbers(&x[0]))?);
            map(&x, |x| keys.iter().position(|&key| same(x, key)).map_or(other, |at| values[at]).into())
        })
        .nn(|nn, x, attrs| {
            let ((keys, values, other), x) = (mapping(attrs)?, &x[0]);
            let (hits, last) = (nn.equals_each(x, &keys)?, [x.shape().len()]);
            let terms = nn.with_list("when", &hits, &values)?;
            let (found, known) = (nn.reduce("add", &terms, &last)?, nn.reduce("max", &hits, &last)?);
            let (found, known, other) =
                (nn.reshape(&found, x.shape())?, nn.reshape(&known, x.shape())?, nn.scalar(other)?);
            let y = nn.choose(&known, &found, &other)?;
            let Some(at) = keys.iter().position(|key| key.is_nan()) else { return Ok(y) };
            let (missing, value) = (matches(nn, x, f32::NAN)?, nn.scalar(values[at])?);
            nn.choose(&missing, &value, &y)
        })
}

/// Each input of FeatureVectorizer as a matrix.
fn blocks<'a>(shapes: impl Iterator<Item = &'a [usize]>, attrs: &Attrs) -> Result<Vec<[usize; 2]>> {
    let (blocks, widths): (Vec<_>, Vec<usize>) = (shapes.map(matrix).try_collect()?, attrs.get("inputdimensions")?);
    let found = blocks.iter().map(|[_, width]| *width).collect_vec();
    ensure!(found == widths, "'inputdimensions' is {widths:?}, but the inputs have {found:?} features");
    Ok(blocks)
}

fn vectorizer() -> Operator {
    Operator::ml("FeatureVectorizer", "The features of all inputs, side by side.", &[])
        .on_integers(OnIntegers::Reads)
        .input("X", Role::Variadic)
        .attr::<Vec<usize>>("inputdimensions", "How many features each has.")
        .eval(|x, attrs| {
            let block = |(x, shape): (&Tensor, [usize; 2])| tensor(&shape, Elem::F32, numbers(x));
            let blocks: Vec<_> = x.iter().zip(blocks(x.iter().map(Tensor::shape), attrs)?).map(block).try_collect()?;
            join(&blocks, 1)
        })
        .nn(|nn, x, attrs| {
            let blocks = x.iter().zip(blocks(x.iter().map(Value::shape), attrs)?);
            let blocks: Vec<_> = blocks.map(|(x, shape)| nn.reshape(x, &shape)).try_collect()?;
            nn.concat(&blocks, 1)
        })
}
