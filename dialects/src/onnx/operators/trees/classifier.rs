//! TreeEnsembleClassifier. Where the specification is silent, it answers as the library that trained the trees.

use itertools::Itertools;

use super::canonical::{Canonical, always_voted, function};
use super::ensemble::{Ensemble, Vote};
use super::ties::Ties;
use super::transform::Transform;
use super::{base_values, choice, matrix, read, rows};
use crate::ir::{Attrs, Code, Diagnostic, Elem, Severity, Tensor, Value};
use crate::onnx::lowering::Nn;
use crate::onnx::numbers::as_float;
use crate::onnx::numbers::{checked_count, tensor};
use crate::{Error, Result, ensure, error};

pub struct Classifier {
    ensemble: Ensemble,
    labels: Vec<f32>,
    transform: Transform,
    rule: Rule,
    ties: Ties,
    pub remarks: Vec<Diagnostic>,
}

enum Rule {
    /// The label is that of the first greatest score. Without base values, a class needs a vote to win.
    Many {
        base: Vec<f32>,
    },
    Two(Pair),
}

/// Two scores from the votes for one class, each a factor times their sum, plus an offset.
struct Pair {
    source: usize,
    factors: [f32; 2],
    offsets: [f32; 2],
    /// The second label wins if the sum exceeds this.
    threshold: f32,
}

fn ambiguous(what: &str) -> Error {
    error!("a classifier of two classes {what} has no agreed meaning")
        .help("export it with one score, as votes for class 0, and at most one base value")
        .code(Code::UnsupportedOp)
}

impl Classifier {
    pub fn read(x: &[usize], attrs: &Attrs) -> Result<Self> {
        let (labels, note) = class_labels(attrs, "classlabels_int64s")?;
        let classes = labels.len();
        let mut base = base_values(attrs, &[0, if classes == 2 { 1 } else { 0 }, classes])?;
        let mut ensemble = read::by_ids(attrs, "class", matrix(x)?[1], classes)?;
        let mut transform = choice(attrs, "post_transform", "NONE", &Transform::ALL)?;
        let probabilities = ensemble.votes().all(|vote| vote.weight >= 0.0);
        let is_vote = probabilities && transform == Transform::None && base.iter().all(|&value| value == 0.0);
        let ties = if is_vote { Ties::restore(&mut ensemble) } else { Ties::AS_COMPUTED };
        let threshold = if probabilities { 0.5 } else { 0.0 };
        let voted = [0, 1].map(|class| ensemble.votes().any(|vote| vote.target == class));
        let rule = match voted {
            [_, false] if classes == 2 => Rule::Two(Pair::of_one_score(&base, threshold, ties, &mut transform)?),
            [false, true] if classes == 2 => {
                if !always_voted(&Canonical::new(&ensemble).turnout(2)?)[1] {
                    return Err(ambiguous("in which only some leaves vote for class 1"));
                }
                if base.len() == 2 {
                    return Err(ambiguous("with two base values and no votes for class 0"));
                }
                Rule::Two(Pair { source: 1, factors: [0.0, 1.0], offsets: [0.0; 2], threshold: ties.beyond(threshold) })
            }
            // Two classes that both get votes are no special case, though ONNX Runtime makes one of them.
            _ => {
                base.resize(if base.is_empty() { 0 } else { classes }, 0.0);
                Rule::Many { base }
            }
        };
        Ok(Self { ensemble, labels, transform, rule, ties, remarks: Vec::from_iter(note) })
    }

    /// The class that wins, and the scores before the transform.
    fn classify(&self, row: &[f32]) -> (usize, Vec<f32>) {
        let sums = self.ensemble.tally(row, |a, b| a + b);
        let sum = |class: usize| sums[class].unwrap_or(0.0);
        let (class, scores) = match &self.rule {
            Rule::Two(Pair { source, factors, offsets, threshold }) => {
                let scores = [0, 1].map(|class| factors[class] * sum(*source) + offsets[class]);
                (usize::from(sum(*source) > *threshold), scores.into())
            }
            Rule::Many { base } => {
                let scores = (0..sums.len()).map(|class| sum(class) + base.get(class).unwrap_or(&0.0)).collect_vec();
                let mut standing = (0..sums.len()).filter(|&class| sums[class].is_some() || !base.is_empty());
                let best = standing.clone().map(|class| scores[class]).fold(f32::NEG_INFINITY, f32::max);
                (standing.find(|&class| scores[class] >= best * self.ties.reach()).unwrap_or(0), scores)
            }
        };
        (class, scores.into_iter().map(|score| score / self.ties.divisor).collect())
    }

    pub fn evaluate(&self, x: &Tensor) -> Result<Vec<Tensor>> {
        let (rows, mut labels, mut values) = (rows(x)?, Vec::new(), Vec::new());
        let shape = [rows.len(), self.labels.len()];
        checked_count(&shape)?;
        for (class, scores) in rows.map(|row| self.classify(row)) {
            labels.push(self.labels[class]);
            values.extend(self.transform.apply(&scores));
        }
        Ok(vec![Tensor::from_floats(&shape[..1], labels)?, tensor(&shape, Elem::F32, values)?])
    }

    pub fn lower(&self, nn: &mut Nn, x: &Value) -> Result<Vec<Value>> {
        let (x, canonical) = (nn.reshape(x, &matrix(x.shape())?)?, Canonical::new(&self.ensemble));
        let (class, scores) = match &self.rule {
            Rule::Two(pair) => pair.lower(nn, &x, &canonical)?,
            Rule::Many { base } => {
                let sums = nn.forest(&x, &canonical.forest(self.labels.len(), function("add")?, 0.0, Some)?)?;
                let scores = nn.affine(&sums, &[], base)?;
                let mut standing =
                    if base.is_empty() { self.voted_only(nn, &x, &canonical, sums)? } else { scores.clone() };
                if self.ties.reach() < 1.0 {
                    let best = nn.reduce("max", &standing, &[1])?;
                    let level = nn.scale(&best, self.ties.reach())?;
                    standing = nn.binary("min", &standing, &level)?;
                }
                (nn.arg_extreme("max", &standing, 1, false)?, scores)
            }
        };
        let scores = nn.divide(&scores, self.ties.divisor)?;
        let class = nn.reshape(&class, &x.shape()[..1])?;
        Ok(vec![nn.look_up(&self.labels, &class)?, self.transform.lower(nn, &scores)?])
    }

    /// The sums, with the least float for a class that gets no vote, wherever its 0 might win.
    fn voted_only(&self, nn: &mut Nn, x: &Value, canonical: &Canonical, sums: Value) -> Result<Value> {
        let turnout = canonical.turnout(self.labels.len())?;
        if self.ensemble.votes().all(|vote| vote.weight > 0.0) || !always_voted(&turnout).contains(&false) {
            return Ok(sums);
        }
        let turnout = nn.forest(x, &turnout)?;
        let unvoted = nn.with_scalar("less", &turnout, 1.0)?;
        let penalty = nn.scale(&unvoted, f32::MIN)?;
        nn.binary("add", &sums, &penalty)
    }
}

impl Pair {
    /// The votes are for class 0, but make the score of the second label.
    fn of_one_score(base: &[f32], threshold: f32, ties: Ties, transform: &mut Transform) -> Result<Self> {
        let offset = match *base {
            [first, second] if second != first && second != 0.0 => {
                return Err(ambiguous("with one score and two different base values"));
            }
            [first, ..] => first,
            [] => 0.0,
        };
        let threshold = match *transform {
            Transform::Probit => return Err(ambiguous("with one score and PROBIT")),
            // ONNX Runtime keeps a threshold of 0.5 here, against its own probabilities.
            Transform::Logistic => 0.0,
            _ => {
                *transform = Transform::None;
                threshold
            }
        };
        let offsets = [2.0 * threshold * ties.divisor - offset, offset];
        Ok(Self { source: 0, factors: [-1.0, 1.0], offsets, threshold: ties.beyond(threshold) - offset })
    }

    fn lower(&self, nn: &mut Nn, x: &Value, canonical: &Canonical) -> Result<(Value, Value)> {
        let recast = |vote: Vote| Some(Vote { target: 0, ..vote });
        let sums = nn.forest(x, &canonical.forest(1, function("add")?, 0.0, recast)?)?;
        Ok((nn.exceeds(&sums, self.threshold)?, nn.affine(&sums, &self.factors, &self.offsets)?))
    }
}

/// The label of each class, from the attribute `integers` or from the strings, which get a note.
pub fn class_labels(attrs: &Attrs, integers: &str) -> Result<(Vec<f32>, Option<Diagnostic>)> {
    let (numbers, names) = (read::list(attrs, integers)?, read::list(attrs, "classlabels_strings")?);
    ensure!(numbers.is_empty() || names.is_empty(), "it has both integer and string labels");
    let labels = numbers.into_iter().chain(0..names.len() as i64).map(as_float);
    let labels: Vec<_> = labels.try_collect().map_err(|error| error.context("labels"))?;
    ensure!(labels.len() >= 2, "expected at least 2 class labels, found {}", labels.len());
    Ok((labels, (!names.is_empty()).then(|| index_note(&names))))
}

fn index_note(names: &[&str]) -> Diagnostic {
    const SHOWN: usize = 8;
    let pairs = names.iter().take(SHOWN).enumerate().map(|(index, name)| format!("{index} for {name:?}")).join(", ");
    let rest = if names.len() > SHOWN { " and so on" } else { "" };
    Diagnostic::new(Severity::Note, format!("the labels are strings, so the class's index is given: {pairs}{rest}"))
}
