//! The element types of a file's tensors, and the shapes that the host's operators give. Few exporters declare them.

use itertools::Itertools;

use crate::ir::{Tensor, shape};
use crate::onnx::file::plain_domain;
use crate::onnx::numbers::{self, wrap_index};
use crate::onnx::proto::{Attribute, Node};

pub const FLOAT: i32 = 1;
const UINT8: i32 = 2;
const INT32: i32 = 6;
pub const INT64: i32 = 7;
pub const STRING: i32 = 8;
const BOOL: i32 = 9;

/// The size of their result depends on the values of their input.
pub const SELECTORS: [&str; 4] = ["NonZero", "Compress", "Unique", "NonMaxSuppression"];

const PREDICATES: &str = "Equal Less LessOrEqual Greater GreaterOrEqual And Or Xor Not IsNaN IsInf RegexFullMatch";
const BROADCASTING: &str =
    "Add Sub Mul Div Pow Mod Max Min Sum Mean Where PRelu BitShift BitwiseAnd BitwiseOr BitwiseXor";
const SHAPE_KEEPING: &str = "Abs Acos Acosh Asin Asinh Atan Atanh BatchNormalization Bernoulli Binarizer BitwiseNot Cast \
    CastLike CategoryMapper Ceil Celu Clip Cos Cosh CumProd CumSum DequantizeLinear Dropout DynamicQuantizeLinear Erf Exp \
    EyeLike Floor Gelu GroupNormalization Hardmax Identity Imputer InstanceNormalization LabelEncoder LayerNormalization \
    Log LpNormalization LRN MeanVarianceNormalization Mish Neg Normalizer QuantizeLinear RandomNormalLike \
    RandomUniformLike Reciprocal Relu ReverseSequence RMSNormalization RotaryEmbedding Round Scaler Scatter \
    ScatterElements ScatterND Shrink Sign Sin Sinh Sqrt Tan ThresholdedRelu Trilu";

/// What is known of a tensor.
#[derive(Clone, Default)]
pub struct Known {
    /// ONNX's number for it.
    pub data_type: Option<i32>,
    pub shape: Option<Vec<usize>>,
    /// Of a node's result that is constant, or of a small initializer.
    pub value: Option<Tensor>,
}

impl Known {
    pub fn count(&self) -> usize {
        self.shape.iter().flatten().fold(1, |count, &size| count.saturating_mul(size))
    }
}

pub fn is_among(list: &str, node: &Node) -> bool {
    list.split_whitespace().contains(&node.op_type())
}

/// Whether any runtime can be expected to know the node's operator.
pub fn is_standard(node: &Node) -> bool {
    matches!(plain_domain(node.domain()), "" | "ai.onnx.ml")
}

fn attribute<'n>(node: &'n Node, name: &str) -> Option<&'n Attribute> {
    node.attributes.iter().find(|attribute| attribute.name() == name)
}

/// The element type of a node's output.
pub fn data_type(node: &Node, index: usize, inputs: &[Known]) -> Option<i32> {
    let input = |at: usize| inputs.get(at)?.data_type;
    let stated = |name| attribute(node, name)?.int().try_into().ok().filter(|&code| code != 0);
    // The attribute that lists a node's values tells their type.
    let listed = |prefix: &str| {
        let list = node.attributes.iter().find(|attribute| attribute.name().starts_with(prefix))?;
        let by_name = [("string", STRING), ("int", INT64)].into_iter().find(|(word, _)| list.name().contains(word));
        list.tensor.as_ref().map_or(Some(by_name.map_or(FLOAT, |found| found.1)), |tensor| tensor.data_type)
    };
    match (node.op_type(), index) {
        ("Cast", _) => stated("to"),
        ("CastLike" | "Where" | "DequantizeLinear", _) => stated("output_dtype").or(input(1)),
        ("OneHot", _) => input(2),
        ("QuantizeLinear", _) => input(2).or(stated("output_dtype")).or(Some(UINT8)),
        ("QLinearConv" | "QLinearMatMul", _) => input(7),
        ("DynamicQuantizeLinear", _) => Some(if index == 1 { FLOAT } else { UINT8 }),
        ("ConvInteger" | "MatMulInteger", _) => Some(INT32),
        ("Multinomial", _) => stated("dtype").or(Some(INT32)),
        ("Constant" | "ConstantOfShape" | "LabelEncoder", _) => listed("value").or(Some(FLOAT)),
        ("CategoryMapper", _) => Some(if input(0)? == STRING { INT64 } else { STRING }),
        ("ArgMax" | "ArgMin" | "Shape" | "Size" | "NonZero" | "NonMaxSuppression", _) => Some(INT64),
        ("TopK" | "MaxPool" | "Unique", 1..) => Some(INT64),
        ("Dropout", 1) => Some(BOOL),
        ("TreeEnsembleClassifier" | "LinearClassifier" | "SVMClassifier", 0) => listed("classlabels"),
        ("ArrayFeatureExtractor" | "Imputer" | "Binarizer" | "TreeEnsemble", _) => input(0),
        ("If" | "Loop" | "Scan" | "ZipMap" | "SplitToSequence" | "Optional", _) => None,
        (name, _) if name.starts_with("Sequence") => None,
        _ if is_among(PREDICATES, node) => Some(BOOL),
        _ if node.domain() == "ai.onnx.ml" || is_among("TfIdfVectorizer RandomNormal RandomUniform", node) => {
            stated("dtype").or(Some(FLOAT))
        }
        _ => stated("dtype").or(input(0)),
    }
}

/// The shape of a node's output, if it follows from the shapes of the inputs and from constants.
pub fn shape(node: &Node, index: usize, inputs: &[Known]) -> Option<Vec<usize>> {
    let input = |at: usize| inputs.get(at)?.shape.as_deref();
    let axis = |default, rank| wrap_index(attribute(node, "axis").map_or(default, Attribute::int), rank);
    let size = |at: usize| usize::try_from(*numbers::numbers(inputs.get(at)?.value.as_ref()?).first()? as i64).ok();
    let first = input(0).filter(|_| is_standard(node))?;
    let spliced =
        |axes: std::ops::Range<usize>, sizes: &[usize]| [&first[..axes.start], sizes, &first[axes.end..]].concat();
    match node.op_type() {
        "Gather" => axis(0, first.len()).zip(input(1)).map(|(at, indices)| spliced(at..at + 1, indices)),
        "GatherElements" => input(1).map(Vec::from),
        "GatherND" => {
            let batch = usize::try_from(attribute(node, "batch_dims").map_or(0, Attribute::int)).ok()?;
            let (depth, outer) = input(1)?.split_last()?;
            Some([outer, first.get(batch.checked_add(*depth)?..)?].concat())
        }
        "OneHot" => axis(-1, first.len() + 1).zip(size(1)).map(|(at, depth)| spliced(at..at, &[depth])),
        "OneHotEncoder" => {
            let categories = node.attributes.iter().map(|list| list.ints.len() + list.texts.len()).max()?;
            Some([first, &[categories]].concat())
        }
        "TopK" => {
            let count = size(1).or_else(|| attribute(node, "k")?.int().try_into().ok())?;
            axis(-1, first.len()).map(|at| spliced(at..at + 1, &[count]))
        }
        "Det" => Some(first[..first.len().checked_sub(2)?].to_vec()),
        "Dropout" => Some(first.to_vec()),
        "DynamicQuantizeLinear" if index > 0 => Some(Vec::new()),
        _ if is_among(BROADCASTING, node) || is_among(PREDICATES, node) => {
            (0..inputs.len()).try_fold(Vec::new(), |all, at| shape::broadcast(&all, input(at)?).ok())
        }
        _ => (index == 0 && is_among(SHAPE_KEEPING, node)).then(|| first.to_vec()),
    }
}
