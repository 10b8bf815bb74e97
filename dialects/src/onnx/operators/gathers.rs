//! Operators that read elements at indices.

use crate::ir::{Attrs, Op, Tensor, Value};
use crate::onnx::addressing::Addressing;
use crate::onnx::lowering::Nn;
use crate::onnx::numbers::{join, tensor};
use crate::onnx::operator::{OnIntegers, Operator};
use crate::{Result, attrs, ensure};

/// Relates the shapes of the data and the indices.
pub type Address = fn(&[usize], &[usize], &Attrs) -> Result<Addressing>;

pub fn operators() -> Vec<Operator> {
    let slices: Address = |data, indices, attrs| {
        ensure!(indices.last() != Some(&0), "its tuples of indices are empty");
        Addressing::slices(data, indices, attrs)
    };
    vec![
        gather("GatherElements", "For each index, the element there along one axis.", Addressing::elements)
            .attr::<i64>("axis", "The axis to index; 0 by default."),
        gather("GatherND", "The slices that tuples of indices name.", slices)
            .attr::<usize>("batch_dims", "How many leading axes the data and the indices share."),
    ]
}

fn gather(name: &'static str, summary: &str, address: Address) -> Operator {
    Operator::new(name, summary, &["data"])
        .on_integers(OnIntegers::Moves)
        .operand_or_constant("indices", "The indices, if they are constant. A negative one counts from the end.")
        .eval(move |x, attrs| {
            let (indices, addressing) = addressed(x[0].shape(), x.get(1), attrs, address)?;
            read(&x[0], &indices, &addressing)
        })
        .nn(move |nn, x, attrs| match x.get(1) {
            Some(indices) => select(nn, &x[0], indices, &address(x[0].shape(), indices.shape(), attrs)?),
            None => {
                let (indices, addressing) = addressed(x[0].shape(), None, attrs, address)?;
                pick(nn, &x[0], addressing.positions(&indices)?.into_iter().flatten(), &addressing.stated)
            }
        })
}

/// The indices, which are the attribute unless they are `computed`, and what they name.
pub fn addressed(
    data: &[usize],
    computed: Option<&Tensor>,
    attrs: &Attrs,
    address: Address,
) -> Result<(Tensor, Addressing)> {
    let indices = computed.cloned().map_or_else(|| attrs.get("indices"), Ok)?;
    let addressing = address(data, indices.shape(), attrs)?;
    if computed.is_none() {
        addressing.check(&indices)?;
    }
    Ok((indices, addressing))
}

/// A kernel cannot fail, so a computed index that is out of range gives zeros.
pub fn read(data: &Tensor, indices: &Tensor, addressing: &Addressing) -> Result<Tensor> {
    let positions = addressing.positions(indices)?;
    let mut source = data.clone();
    if positions.contains(&None) {
        source = join(&[data.reshaped(&[data.count()])?, tensor(&[1], data.elem(), [0.0])?], 0)?;
    }
    source.gather(&addressing.stated, positions.into_iter().map(|at| at.unwrap_or(data.count())))
}

/// The elements at some row-major positions, as views.
pub fn pick(nn: &mut Nn, x: &Value, positions: impl Iterator<Item = usize>, shape: &[usize]) -> Result<Value> {
    let flat = nn.reshape(x, &[x.ty().count()])?;
    let taken = nn.take(&flat, 0, positions)?;
    nn.reshape(&taken, shape)
}

/// The same at computed indices.
fn select(nn: &mut Nn, data: &Value, indices: &Value, addressing: &Addressing) -> Result<Value> {
    let (mut x, places) = (nn.reshape(data, &addressing.data)?, addressing.places(nn, indices)?);
    for (axis, &size) in addressing.named.iter().enumerate().filter(|(axis, _)| *axis != addressing.axis) {
        x = nn.slice(&x, axis, 0, size.min(addressing.data[axis]))?;
    }
    let picked = nn.gather(&x, &places, addressing.axis).and_then(|picked| nn.broadcast(&picked, &addressing.named))?;
    nn.reshape(&picked, &addressing.stated)
}

/// Gather at computed indices.
pub fn look_up(nn: &mut Nn, table: &Value, indices: &Value, axis: usize) -> Result<Value> {
    let (shape, stated) = (table.shape(), Addressing::entries(table.shape(), indices.shape(), axis)?.stated);
    let is_finite = |known: Tensor| known.floats().is_ok_and(|all| all.iter().all(|entry| entry.is_finite()));
    if nn.defining_op(table).and_then(Op::constant).is_some_and(is_finite) {
        return multiply(nn, table, indices, axis).and_then(|picked| nn.reshape(&picked, &stated));
    }
    // Models flatten a table of neighbours only to index with it, and their next layers have its rows again.
    let flattened = nn.defining_op(indices).filter(|op| op.mnemonic() == "reshape" && indices.shape().len() == 1);
    let indices = &flattened.map_or(indices, |op| &op.operands[0]).clone();
    let features = shape[..axis].iter().product();
    let picked = if axis + 1 == shape.len() && features > 1 {
        // Features go last, where they share a comparison and lie as the next layer reads them.
        let entries =
            nn.reshape(table, &[features, shape[axis]]).and_then(|columns| nn.transpose(&columns, &[1, 0]))?;
        let rows = select(nn, &entries, indices, &Addressing::entries(entries.shape(), indices.shape(), 0)?)?;
        let last = indices.shape().len();
        nn.transpose(&rows, &Vec::from_iter(std::iter::once(last).chain(0..last)))?
    } else {
        select(nn, table, indices, &Addressing::entries(shape, indices.shape(), axis)?)?
    };
    nn.reshape(&picked, &stated)
}

/// A product with rows of one 1 each is cheaper than selects and has an integer form, but needs a finite table.
fn multiply(nn: &mut Nn, table: &Value, indices: &Value, axis: usize) -> Result<Value> {
    let (shape, count) = (table.shape(), indices.ty().count());
    let matrix = [shape[axis], shape[axis + 1..].iter().product()];
    let places = Addressing::entries(&matrix, &[count], 0)?.places(nn, indices)?;
    let (zeros, ones) = (nn.filled(&[count, shape[axis]], 0.0)?, nn.filled(&[count, 1], 1.0)?);
    let rows = nn.scatter("none", [&zeros, &places, &ones], 1)?;
    let entries = nn.reshape(table, &[&shape[..axis], &matrix].concat())?;
    nn.op("matmul", &[&rows, &entries], attrs!())
}
