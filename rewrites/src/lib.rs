//! Equality saturation over the generic IR, driven by rule files. `docs/rules.md` describes the language.
//!
//! # What the built-in rules do to convolutions
//!
//! Each exported form becomes this:
//!
//! - **A bias, BatchNormalization or activation after a convolution.** Part of the `nn.conv`.
//! - **A scale before one.** Part of the weights, with groups and padding too.
//! - **A shift before one.** Part of the bias where that is accurate, but only without padding, since the border is not
//!   shifted.
//! - **Pad, also before Unsqueeze and Transpose.** The layer's own padding, if it holds zeros for a convolution or an
//!   average, or -inf for a maximum.
//! - **An image of one row or one column.** A convolution or pool with one spatial axis.
//!
//! Transposes between layers cancel here. Those at a model's ports are left to layouts.
//!
//! # Structure in the weights
//!
//! Each exported form becomes this:
//!
//! - **A neuron or channel whose own weights are all zero, or that no weight reads.** Nothing. What its bias
//!   contributes joins the next layer's bias. Before a padded convolution, one such channel stays and stands for all.
//! - **A large dense layer in which at least a quarter of the 8 by 8 blocks are zeros.** Several layers, each of which
//!   reads only the inputs that it needs.
//! - **A product with a one-hot matrix.** A gather.
//! - **A product that adds each node's edges, if they are equally many and in the order of the nodes.** A sum along an
//!   axis.
//! - **A product with another sparse matrix, such as an adjacency matrix.** A gather and a weighted sum, in float
//!   models only.
//! - **A dense layer on gathered or broadcast rows, also where they are joined with other features.** A layer on each
//!   distinct row, then the gather and a sum of the parts.
//! - **A sum or mean of rows after a dense layer, a 1 by 1 convolution, or a scale and shift.** The sum first, unless
//!   an activation lies between.
//!
//! Cost decides each of these, so a small or irregular product may stay as it is. Integer kernels multiply much faster
//! than they gather, so `canonicalize` also reads `--quantize`, and then cuts only larger layers into blocks.
//!
//! Only weights that are exactly zero count. Dropping one changes the result for an infinite or NaN input, so these are
//! `rounding` rules: they are off under `--exact-only` and before a decision. The layers between a model's own
//! quantisers therefore keep their pruned neurons.
//!
//! Rules see a selection as one op, `nn.take`. In a model without quantisers, `canonicalize` also makes one from a
//! Gather with constant indices that gives at least twice as many rows as it reads. Each pass ends by spelling
//! `nn.take` out as slices.
//!
//! # Accuracy
//!
//! The built-in rules judge a fold by the sizes of its constants. Where they decline, the op stays as it is written,
//! and `explain-rules` names the guard.
//!
//! - No scale is folded if the new constants would fall outside 1e-18 to 1e18, as estimated from their operands. An
//!   example is `x * 1e30 * 1e30`.
//! - A shift is not folded into an earlier shift or bias if the sum would round off more than 2⁻¹⁴ of it, as in
//!   `(1 - p) + 1e-8`. After a layer whose products round, that share is of the shift's largest element.
//! - A shift is not folded into the next layer if its products with the weights sum to more than 1024, or to more than
//!   1024 times an output's bias, as in `(x - 1) @ w`. After a scale or a layer that rounds, the largest bias counts.
//! - A scale or a layer is not folded into a layer that `cancels`, as in `(x @ identity - 1e6) @ w`. Such a layer has
//!   an output with only powers of two for weights, or with a bias that inputs below 1024 cannot match.
//!
//! Kernels start a sum from its bias. They add the bias last instead where all weights are powers of two, or the whole
//! bias is below a thousandth of the largest weight.

mod apply;
mod arithmetic;
mod check;
mod cost;
mod evaluate;
mod expansion;
mod explain;
mod extract;
mod functions;
mod graph;
mod language;
mod lowering;
mod matcher;
mod op_ref;
mod rule_set;
mod saturate;
mod scope;
mod value;

pub use check::{CheckReport, Finding, Verdict, check_rules};
pub use functions::{Function, Functions};
pub use lowering::OnnxLowering;
pub use rule_set::{CANONICALIZE, ONNX, RuleFile, RuleSet, SIMPLIFY};
pub use saturate::{Outcome, Settings, saturate};
pub use scope::Scope;
pub use value::{Term, Value};
