//! ONNX's quantised operators. Integers that depend on the inputs are held in floats, until `nn-quantize` finds them.

use super::evaluate;
use super::linear::{eval_gemm, lower_gemm, lower_product, product};
use super::windows::{eval_conv, lower_conv, sliding};
use crate::ir::{Attrs, Code, Elem, Quant, Tensor, Value, shape, storage_bounds};
use crate::onnx::data_type::{DataType, four_bits, stored};
use crate::onnx::lowering::Nn;
use crate::onnx::numbers::{as_floats, axis, checked_count, numbers, tensor, zip};
use crate::onnx::operator::{OnIntegers, Operator, Role, given};
use crate::{Result, attrs, ensure, error, nn, qnn};

/// The domain of ONNX Runtime's own operators.
const MICROSOFT: &str = "com.microsoft";

const SCALE: &str = "The real value of one step.";
const ZERO_POINT: &str = "The integer that stands for 0.";

/// The names of a tensor's scale and zero point.
type Names = [&'static str; 2];
const X: Names = ["x_scale", "x_zero_point"];
const Y: Names = ["y_scale", "y_zero_point"];
const W: Names = ["w_scale", "w_zero_point"];
const A: Names = ["a_scale", "a_zero_point"];
const B: Names = ["b_scale", "b_zero_point"];

pub fn operators() -> Vec<Operator> {
    let along = |operator: Operator| {
        operator
            .attr::<i64>("axis", "The axis along which the scale varies; 1 by default.")
            .attr::<i64>("block_size", "How many neighbours along that axis share a scale, if it has the axes of x.")
            .attr::<i64>("output_dtype", "The type of the result.")
    };
    let summary = "x / y_scale, rounded to even, plus y_zero_point, saturated to its type.";
    let quantize = along(scaled(Operator::new("QuantizeLinear", summary, &["x"]), Y))
        .attr::<i64>("saturate", "It matters for float8 only.")
        .eval(|x, attrs| Grid::on_axis(Y, x[0].shape(), attrs)?.quantize(&x[0]))
        .nn(|nn, x, attrs| Grid::on_axis(Y, x[0].shape(), attrs)?.lower_quantize(nn, &x[0]));
    let dequantize = along(Operator::new("DequantizeLinear", "(x - x_zero_point) * x_scale.", &["x"]))
        .skippable_or_constant(X[0], SCALE)
        .skippable_or_constant(X[1], ZERO_POINT)
        .eval(|x, attrs| match x {
            [x] => Grid::on_axis(X, x.shape(), attrs)?.dequantize(x),
            _ => eval_computed_grid(x, attrs),
        })
        .nn(|nn, x, attrs| match x {
            [x] => Grid::on_axis(X, x.shape(), attrs)?.lower_dequantize(nn, x),
            _ => lower_computed_grid(nn, x, attrs),
        });
    let readers = [dequantize, conv().layer(), matmul().layer(), gemm(), concat()].into_iter().chain(around_floats());
    std::iter::once(quantize).chain(readers.map(|operator| operator.on_integers(OnIntegers::Reads))).collect()
}

fn check_one_number(name: &str, count: usize) -> Result<()> {
    let refusal = || error!("'{name}' must be one number, since the grid depends on the model's inputs");
    if count == 1 { Ok(()) } else { Err(refusal().code(Code::UnsupportedOp)) }
}

/// DequantizeLinear, where the scale or the zero point depends on the model's inputs.
fn eval_computed_grid(x: &[Tensor], attrs: &Attrs) -> Result<Tensor> {
    let number = |name| match attrs.optional(name)?.or(given(&x[1..], attrs, name)?.cloned()) {
        Some(parameter) => check_one_number(name, parameter.count()).map(|()| Some(numbers(&parameter)[0])),
        None => Ok(None),
    };
    let (scale, zero_point) = (number(X[0])?.unwrap_or(1.0), number(X[1])?.unwrap_or(0.0));
    zip(&x[..1], Elem::F32, |v| (v[0] - zero_point) * scale)
}

fn lower_computed_grid(nn: &mut Nn, x: &[Value], attrs: &Attrs) -> Result<Value> {
    let mut y = x[0].clone();
    for (function, name) in [("sub", X[1]), ("mul", X[0])] {
        let constant = attrs.optional(name)?.map(|known| nn.constant(as_floats(&known)?)).transpose()?;
        let Some(parameter) = constant.or(given(&x[1..], attrs, name)?.cloned()) else { continue };
        check_one_number(name, parameter.ty().count())?;
        y = nn.reshape(&parameter, &[]).and_then(|number| nn.binary(function, &y, &number))?;
    }
    Ok(y)
}

/// Declares a scale and a zero point as the next inputs.
fn scaled(operator: Operator, [scale, zero_point]: Names) -> Operator {
    operator.constant::<Tensor>(scale, SCALE).constant::<Tensor>(zero_point, ZERO_POINT)
}

/// The scale and zero point of one tensor, shaped to broadcast against it.
pub(super) struct Grid {
    scale: Tensor,
    zero_point: Tensor,
    /// The least and the greatest integer, if the file tells.
    bounds: Option<[i64; 2]>,
}

impl Grid {
    fn on_axis(names: Names, shape: &[usize], attrs: &Attrs) -> Result<Self> {
        Self::read(names, shape, attrs.optional("axis")?.unwrap_or(1), attrs)
    }

    /// A parameter of several values runs along `channels`.
    fn read([scale, zero_point]: Names, shape: &[usize], channels: i64, attrs: &Attrs) -> Result<Self> {
        let fitted = |name: &str, given: &Tensor| {
            if given.count() == 1 {
                return tensor(&[], Elem::F32, numbers(given));
            }
            let (axis, count) = (axis(channels, shape.len())?, given.count());
            if let Some(block) = attrs.optional::<usize>("block_size")?.filter(|&block| block > 0) {
                return in_blocks(given, shape, axis, block).map_err(|error| error.context(name));
            }
            ensure!(count == shape[axis], "'{name}' has {count} values, but axis {axis} has {}", shape[axis]);
            tensor(&[vec![count], vec![1; shape.len() - axis - 1]].concat(), Elem::F32, numbers(given))
        };
        let given: Option<Tensor> = attrs.optional(zero_point)?;
        let stated = attrs.optional::<i64>("output_dtype")?.filter(|&code| code != 0 && scale == Y[0]);
        let four_bits = stated.and_then(four_bits).map(Quant::bounds);
        let stated = stated.map(|code| DataType::from_code(stored(code))).transpose()?.map(|data_type| data_type.elem);
        let bounds = match given.as_ref().map(Tensor::elem).or(stated).or((scale == Y[0]).then_some(Elem::U8)) {
            Some(elem @ (Elem::I8 | Elem::U8 | Elem::I16)) => four_bits.or(Some(storage_bounds(elem))),
            // The reader holds uint16 in i32, and nothing is quantised to int32 but constants.
            Some(Elem::I32) if scale == Y[0] => Some([0, u16::MAX.into()]),
            Some(elem) if scale == Y[0] => return Err(error!("nothing can be quantised to {elem}")),
            _ => None,
        };
        let grid = Self {
            scale: fitted(scale, &attrs.get(scale)?)?,
            zero_point: given.map_or(Tensor::splat(&[], 0.0), |given| fitted(zero_point, &given))?,
            bounds,
        };
        let usable = grid.scale.floats()?.iter().all(|scale| scale.is_normal() && *scale > 0.0);
        ensure!(usable, "'{scale}' must be positive and finite");
        Ok(grid)
    }

    /// For a tensor that may not be quantised per channel.
    fn whole(names: Names, attrs: &Attrs) -> Result<Self> {
        Self::read(names, &[1], 0, attrs)
    }

    fn quantize(&self, x: &Tensor) -> Result<Tensor> {
        let [low, high] = self.bounds.unwrap_or_default().map(|bound| bound as f64);
        let steps = |x: f64, scale: f64| if x.is_nan() { 0.0 } else { (x as f32 / scale as f32).round_ties_even() };
        let operands = [x.clone(), self.scale.clone(), self.zero_point.clone()];
        zip(&operands, Elem::F32, |v| (f64::from(steps(v[0], v[1])) + v[2]).clamp(low, high))
    }

    fn dequantize(&self, x: &Tensor) -> Result<Tensor> {
        zip(&[x.clone(), self.scale.clone(), self.zero_point.clone()], Elem::F32, |v| (v[0] - v[2]) * v[1])
    }

    fn lower_quantize(&self, nn: &mut Nn, x: &Value) -> Result<Value> {
        let [low, high] = self.bounds.unwrap_or_default();
        if let ([scale], [zero_point]) = (self.scale.floats()?, self.zero_point.floats()?) {
            return round(nn, x, Quant::narrowest(*scale, *zero_point as i64, [low, high])?);
        }
        let (scale, zero_point) = (nn.constant(self.scale.clone())?, nn.constant(self.zero_point.clone())?);
        let steps = nn.binary("div", x, &scale)?;
        let steps = round(nn, &steps, Quant::narrowest(1.0, 0, [low - high, high - low])?)?;
        let shifted = nn.binary("add", &steps, &zero_point)?;
        round(nn, &shifted, Quant::narrowest(1.0, 0, [low, high])?)
    }

    fn lower_dequantize(&self, nn: &mut Nn, x: &Value) -> Result<Value> {
        // This rounding changes nothing. It tells that x holds integers, even if it is an input of the model.
        let x = self.bounds.map_or(Ok(x.clone()), |bounds| round(nn, x, Quant::narrowest(1.0, 0, bounds)?))?;
        let (scale, zero_point) = (nn.constant(self.scale.clone())?, nn.constant(self.zero_point.clone())?);
        let steps = nn.binary("sub", &x, &zero_point)?;
        nn.binary("mul", &steps, &scale)
    }
}

/// A parameter with a value for each block along one axis, as floats of the whole shape.
fn in_blocks(given: &Tensor, whole: &[usize], axis: usize, block: usize) -> Result<Tensor> {
    let mut blocks = whole.to_vec();
    blocks[axis] = whole[axis].div_ceil(block);
    ensure!(given.shape() == blocks, "blocks of {block} need shape {blocks:?}, found {:?}", given.shape());
    let (values, run) = (numbers(given), shape::strides(whole)[axis]);
    let value = |at: usize| {
        let (outer, along) = (at / run / whole[axis], at / run % whole[axis]);
        values[(outer * blocks[axis] + along / block) * run + at % run]
    };
    tensor(whole, Elem::F32, (0..checked_count(whole)?).map(value))
}

pub(super) fn round(nn: &mut Nn, x: &Value, quant: Quant) -> Result<Value> {
    // There is no storage in uint16, but int16 holds the same numbers around another zero point.
    if quant.bounds() == [0, u16::MAX.into()] && (0..=u16::MAX.into()).contains(&quant.zero_point()) {
        let signed = round(nn, x, Quant::full(Elem::I16, quant.scale(), quant.zero_point() + i64::from(i16::MIN))?)?;
        return nn.with_scalar("add", &signed, -f32::from(i16::MIN));
    }
    nn.op(nn::QUANTIZER.trim_start_matches("nn."), &[x], qnn::with_type(attrs!(), quant))
}

/// A layer's weights and bias as floats. The weights' outputs run along `outputs`.
fn parameters(data: Names, weights: (&str, Names), outputs: i64, bias: &str, attrs: &Attrs) -> Result<Vec<Tensor>> {
    let stored: Tensor = attrs.get(weights.0)?;
    let grid = Grid::read(weights.1, stored.shape(), outputs, attrs)?;
    let mut parameters = vec![grid.dequantize(&stored)?];
    if let Some(bias) = attrs.optional::<Tensor>(bias)? {
        let alpha = f64::from(attrs.optional("alpha")?.unwrap_or(1f32));
        let operands = [bias, Grid::whole(data, attrs)?.scale, grid.scale.reshaped(&[grid.scale.count()])?];
        parameters.push(zip(&operands, Elem::F32, |v| v[0] * v[1] * v[2] * alpha)?);
    }
    Ok(parameters)
}

/// A float operator between conversions. `constants` gives its other operands, and no `y_scale` means a float result.
fn between(
    operator: Operator,
    inputs: &'static [Names],
    constants: fn(&Attrs) -> Result<Vec<Tensor>>,
    eval: impl Fn(&[Tensor], &Attrs) -> Result<Tensor> + Send + Sync + 'static,
    lower: impl Fn(&mut Nn, &[Value], &Attrs) -> Result<Value> + Send + Sync + 'static,
) -> Operator {
    let output = |attrs: &Attrs| attrs.raw(Y[0]).map(|_| Grid::whole(Y, attrs)).transpose();
    operator
        .eval(move |x, attrs| {
            let real = x.iter().zip(inputs).map(|(x, &names)| Grid::whole(names, attrs)?.dequantize(x));
            let y = eval(&[real.collect::<Result<_>>()?, constants(attrs)?].concat(), attrs)?;
            output(attrs)?.map_or(Ok(y.clone()), |grid| grid.quantize(&y))
        })
        .nn(move |nn, x, attrs| {
            let mut operands = Vec::new();
            for (x, &names) in x.iter().zip(inputs) {
                operands.push(match x.ty().elem() {
                    Elem::F32 => Grid::whole(names, attrs)?.lower_dequantize(nn, x)?,
                    _ => return Err(error!("an operand of integers must depend on the model's inputs")),
                });
            }
            for constant in constants(attrs)? {
                operands.push(nn.constant(constant)?);
            }
            let y = lower(nn, &operands, attrs)?;
            output(attrs)?.map_or(Ok(y.clone()), |grid| grid.lower_quantize(nn, &y))
        })
}

fn conv() -> Operator {
    let operator = scaled(sliding("QLinearConv", "Conv on quantised tensors.", &["x"], 0), X);
    let operator = scaled(scaled(operator.constant::<Tensor>("w", "The filters."), W), Y)
        .constant::<Tensor>("B", "The bias, in steps of x_scale * w_scale.")
        .attr::<i64>("group", "The number of groups that the channels form; 1 by default.");
    between(operator, &[X], |attrs| parameters(X, ("w", W), 0, "B", attrs), eval_conv, lower_conv)
}

/// Declares `a`, then `b` as an operand or a constant, each with its scale and zero point.
fn of_two(operator: Operator) -> Operator {
    let operator = scaled(operator.operand_or_constant("a", "The first operand, if it is constant."), A);
    scaled(scaled(operator.operand_or_constant("b", "The second operand, if it is constant."), B), Y)
}

/// A float operator of two operands between conversions. Either operand may be a constant.
fn binary(
    operator: Operator,
    eval: impl Fn(&Tensor, &Tensor) -> Result<Tensor> + Send + Sync + 'static,
    lower: impl Fn(&mut Nn, &Value, &Value) -> Result<Value> + Send + Sync + 'static,
) -> Operator {
    let missing = || error!("expected two operands");
    of_two(operator)
        .eval(move |x, attrs| {
            let mut operands = x.iter().cloned();
            let mut real = |name, names, channels| {
                let x: Tensor = attrs.optional(name)?.or_else(|| operands.next()).ok_or_else(missing)?;
                Grid::read(names, x.shape(), channels, attrs)?.dequantize(&x)
            };
            Grid::whole(Y, attrs)?.quantize(&eval(&real("a", A, -2)?, &real("b", B, -1)?)?)
        })
        .nn(move |nn, x, attrs| {
            let mut operands = x.iter();
            let mut real = |name, names, channels| match attrs.optional::<Tensor>(name)? {
                Some(x) => nn.constant(Grid::read(names, x.shape(), channels, attrs)?.dequantize(&x)?),
                None => {
                    let x = operands.next().ok_or_else(missing)?;
                    Grid::read(names, x.shape(), channels, attrs)?.lower_dequantize(nn, x)
                }
            };
            let (a, b) = (real("a", A, -2)?, real("b", B, -1)?);
            let y = lower(nn, &a, &b)?;
            Grid::whole(Y, attrs)?.lower_quantize(nn, &y)
        })
}

fn matmul() -> Operator {
    binary(Operator::new("QLinearMatMul", "MatMul on quantised tensors.", &[]), product, lower_product)
}

fn microsoft(name: &'static str, summary: &str, operands: &[&'static str]) -> Operator {
    Operator::new(name, summary, operands).in_domain(MICROSOFT)
}

fn gemm() -> Operator {
    let operator = scaled(microsoft("QGemm", "Gemm on quantised tensors.", &["a"]), A);
    let operator = scaled(operator.constant::<Tensor>("b", "The weights."), B);
    let operator = scaled(operator.constant::<Tensor>("C", "The bias, in steps of alpha * a_scale * b_scale."), Y)
        .attr::<f32>("alpha", "1 by default.")
        .attr::<i64>("transA", "Whether a is transposed first.")
        .attr::<i64>("transB", "Whether b is transposed first.");
    let constants = |attrs: &Attrs| {
        let outputs = i64::from(attrs.optional::<i64>("transB")?.unwrap_or(0) == 0);
        parameters(A, ("b", B), outputs, "C", attrs)
    };
    between(operator, &[A], constants, eval_gemm, lower_gemm)
}

fn concat() -> Operator {
    let grids = |count: usize, attrs: &Attrs| {
        let (scales, zero_points) = (attrs.get::<Tensor>(X[0])?, attrs.get::<Tensor>(X[1])?);
        ensure!([scales.count(), zero_points.count()] == [count; 2], "each part needs a scale and a zero point");
        let grid = |(&scale, &zero_point)| {
            let [scale, zero_point] = [Tensor::splat(&[], scale)?, Tensor::splat(&[], zero_point)?];
            Grid::whole(X, &attrs! { x_scale = scale, x_zero_point = zero_point })
        };
        scales.floats()?.iter().zip(zero_points.floats()?).map(grid).collect::<Result<Vec<_>>>()
    };
    let plain = |attrs: &Attrs| attrs.get::<i64>("axis").map(|axis| attrs! { axis = axis });
    scaled(microsoft("QLinearConcat", "Concat on quantised tensors.", &[]), Y)
        .input("parts", Role::Variadic)
        .listed(X[0], "The scale of each part.")
        .listed(X[1], "The zero point of each part.")
        .attr::<i64>("axis", "The axis to join along.")
        .eval(move |x, attrs| {
            let parts: Result<Vec<_>> = grids(x.len(), attrs)?.iter().zip(x).map(|(of, x)| of.dequantize(x)).collect();
            let joined = evaluate("Concat", &parts?, &plain(attrs)?)?;
            Grid::whole(Y, attrs)?.quantize(&joined)
        })
        .nn(move |nn, x, attrs| {
            let parts: Result<Vec<_>> =
                grids(x.len(), attrs)?.iter().zip(x).map(|(of, x)| of.lower_dequantize(nn, x)).collect();
            let joined = nn.onnx("Concat", &parts?, plain(attrs)?)?;
            Grid::whole(Y, attrs)?.lower_quantize(nn, &joined)
        })
}

/// ONNX Runtime's operators that are one of ONNX's between conversions.
fn around_floats() -> Vec<Operator> {
    let of_two = |name, like: &'static str| {
        binary(
            microsoft(name, &format!("{like} on quantised tensors."), &[]),
            move |a, b| evaluate(like, &[a.clone(), b.clone()], &attrs!()),
            move |nn, a, b| nn.onnx(like, &[a.clone(), b.clone()], attrs!()),
        )
    };
    let of_one = |operator: Operator, like: &'static str| {
        let plain = move |attrs: &Attrs| {
            let channels_first = attrs.optional::<i64>("channels_last")?.unwrap_or(0) == 0;
            ensure!(channels_first, "'channels_last' must be 0");
            let mut attrs = attrs.clone();
            let opset = attrs.optional::<i64>(SOFTMAX_OPSET)?.unwrap_or(13);
            attrs.set("opset", opset);
            if attrs.raw("axis").is_none() {
                attrs.set("axis", -1i64);
            }
            let is_own = |name: &str| super::find(like).is_some_and(|like| like.has_attribute(name));
            Ok(attrs
                .iter()
                .filter(|(name, _)| is_own(name))
                .map(|(name, it)| (name.to_owned(), it.clone()))
                .collect::<Attrs>())
        };
        between(
            scaled(scaled(operator.in_domain(MICROSOFT), X), Y),
            &[X],
            |_| Ok(Vec::new()),
            move |x, attrs| evaluate(like, x, &plain(attrs)?),
            move |nn, x, attrs| nn.onnx(like, x, plain(attrs)?),
        )
    };
    let unary = |name, like: &str| Operator::new(name, format!("{like} on quantised tensors."), &["x"]);
    let pooled = |operator: Operator| operator.attr::<i64>("channels_last", "It must be 0.");
    let average = pooled(sliding("QLinearAveragePool", "AveragePool on quantised tensors.", &["x"], 0))
        .attr::<i64>("ceil_mode", "Whether a last window may overhang the padding.")
        .attr::<i64>("count_include_pad", "Whether padding counts as zeros.");
    let softmax = unary("QLinearSoftmax", "Softmax")
        .attr::<i64>("axis", "The axis to normalise; the last by default.")
        .attr::<i64>(SOFTMAX_OPSET, "The node's attribute 'opset': that of the Softmax which it stands for.");
    vec![
        of_two("QLinearAdd", "Add"),
        of_two("QLinearMul", "Mul"),
        of_one(unary("QLinearSigmoid", "Sigmoid"), "Sigmoid"),
        of_one(unary("QLinearLeakyRelu", "LeakyRelu").attr::<f32>("alpha", "The slope below 0."), "LeakyRelu"),
        of_one(pooled(unary("QLinearGlobalAveragePool", "GlobalAveragePool")), "GlobalAveragePool"),
        of_one(average, "AveragePool"),
        of_one(softmax, "Softmax"),
    ]
}

/// Where the importer puts the attribute `opset` of QLinearSoftmax, since every op has one of that name.
pub const SOFTMAX_OPSET: &str = "softmax_opset";
