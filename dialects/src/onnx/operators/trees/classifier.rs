//! TreeEnsembleClassifier. The specification says little about two classes, so they follow ONNX Runtime.

use itertools::Itertools;

use super::canonical::{Canonical, always_voted, function};
use super::ensemble::{Ensemble, Vote};
use super::transform::Transform;
use super::{base_values, choice, matrix, read, rows};
use crate::ir::{Attrs, Code, Diagnostic, Elem, Severity, Tensor, Value};
use crate::onnx::integers;
use crate::onnx::lowering::Nn;
use crate::onnx::numbers::{room_for, tensor};
use crate::{Error, Result, ensure, error};

pub struct Classifier {
    ensemble: Ensemble,
    labels: Vec<f32>,
    transform: Transform,
    rule: Rule,
    pub remarks: Vec<Diagnostic>,
}

enum Rule {
    /// The label is that of the first greatest score. Without base values, a class needs a vote to win.
    Many {
        base: Vec<f32>,
    },
    Two(Pair),
}

/// Two scores, each a factor times a sum of votes, plus an offset.
struct Pair {
    /// The class whose sum makes both scores, unless each has its own.
    source: Option<usize>,
    factors: [f32; 2],
    offsets: [f32; 2],
    /// The second label wins if this score exceeds `threshold`. Its factor is 1.
    decider: usize,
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
        let base = base_values(attrs, &[0, if classes == 2 { 1 } else { 0 }, classes])?;
        let mut classifier = Self {
            ensemble: read::by_ids(attrs, "class", matrix(x)?[1], classes)?,
            labels,
            transform: choice(attrs, "post_transform", "NONE", &Transform::ALL)?,
            rule: Rule::Many { base: base.clone() },
            remarks: Vec::from_iter(note),
        };
        if classes == 2 {
            classifier.rule = Rule::Two(classifier.pair(&base)?);
        }
        Ok(classifier)
    }

    fn warn(&mut self, quirk: &str) {
        self.remarks.push(Diagnostic::new(Severity::Warning, format!("as in ONNX Runtime, {quirk}")));
    }

    fn pair(&mut self, base: &[f32]) -> Result<Pair> {
        let [first, second] = [0, 1].map(|class| self.ensemble.votes().any(|vote| vote.target == class));
        let probabilities = self.ensemble.votes().all(|vote| vote.weight >= 0.0);
        if second && !always_voted(&Canonical::new(&self.ensemble).turnout(2)?)[1] {
            return Err(ambiguous("in which only some leaves vote for class 1"));
        }
        let (threshold, offset) = (if probabilities { 0.5 } else { 0.0 }, base.first().copied().unwrap_or(0.0));
        let plain = Pair { source: Some(0), factors: [-1.0, 1.0], offsets: [0.0; 2], decider: 1, threshold };
        if first && second {
            if self.labels != [0.0, 1.0] || probabilities {
                self.warn("the label is 1 if the second score is positive, else 0, as both classes get votes");
            }
            self.labels = vec![0.0, 1.0];
        }
        Ok(match (first, second, base) {
            (_, false, [_, _]) => {
                self.warn("the second score is 0 before the transform, as there are two base values");
                Pair { factors: [1.0, 0.0], offsets: [offset, 0.0], decider: 0, ..plain }
            }
            (_, false, _) => match self.transform {
                Transform::Probit => return Err(ambiguous("with one score and PROBIT")),
                // ONNX Runtime keeps the threshold of 0.5 here, against its own probabilities.
                Transform::Logistic => Pair { offsets: [-offset, offset], threshold: 0.0, ..plain },
                _ => {
                    self.transform = Transform::None;
                    Pair { offsets: [2.0 * threshold - offset, offset], ..plain }
                }
            },
            (false, true, [_, _]) => return Err(ambiguous("with two base values and no votes for class 0")),
            (false, true, _) => Pair { source: Some(1), factors: [0.0, 1.0], ..plain },
            (true, true, &[_, offset]) => {
                self.warn("the votes for class 0 make the second score, as there are two base values");
                Pair { offsets: [-offset, offset], threshold: 0.0, ..plain }
            }
            (true, true, _) => {
                Pair { source: None, factors: [1.0; 2], offsets: [offset, 0.0], decider: 1, threshold: 0.0 }
            }
        })
    }

    /// The class that wins, and the scores before the transform.
    fn classify(&self, row: &[f32]) -> (usize, Vec<f32>) {
        let sums = self.ensemble.tally(row, |a, b| a + b);
        let sum = |class: usize| sums[class].unwrap_or(0.0);
        match &self.rule {
            Rule::Two(Pair { source, factors, offsets, decider, threshold }) => {
                let scores = [0, 1].map(|class| factors[class] * sum(source.unwrap_or(class)) + offsets[class]);
                (usize::from(scores[*decider] > *threshold), scores.into())
            }
            Rule::Many { base } => {
                let scores = (0..sums.len()).map(|class| sum(class) + base.get(class).unwrap_or(&0.0)).collect_vec();
                let standing = (0..sums.len()).filter(|&class| sums[class].is_some() || !base.is_empty());
                let best = standing.reduce(|best, class| if scores[class] > scores[best] { class } else { best });
                (best.unwrap_or(0), scores)
            }
        }
    }

    pub fn evaluate(&self, x: &Tensor) -> Result<Vec<Tensor>> {
        let (rows, mut labels, mut values) = (rows(x)?, Vec::new(), Vec::new());
        let shape = [rows.len(), self.labels.len()];
        room_for(&shape)?;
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
                let standing =
                    if base.is_empty() { self.voted_only(nn, &x, &canonical, sums)? } else { scores.clone() };
                (nn.arg_extreme("max", &standing, 1, false)?, scores)
            }
        };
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
    fn lower(&self, nn: &mut Nn, x: &Value, canonical: &Canonical) -> Result<(Value, Value)> {
        let targets = if self.source.is_some() { 1 } else { 2 };
        let recast = |vote: Vote| match self.source {
            Some(source) => (vote.target == source).then_some(Vote { target: 0, ..vote }),
            None => Some(vote),
        };
        let sums = nn.forest(x, &canonical.forest(targets, function("add")?, 0.0, recast)?)?;
        let deciding = nn.slice(&sums, 1, targets - 1, 1)?;
        let class = nn.exceeds(&deciding, self.threshold - self.offsets[self.decider])?;
        Ok((class, nn.affine(&sums, &self.factors, &self.offsets)?))
    }
}

/// The label of each class, from the attribute `integers` or from the strings, which get a note.
pub fn class_labels(attrs: &Attrs, integers: &str) -> Result<(Vec<f32>, Option<Diagnostic>)> {
    let (numbers, names) = (read::list(attrs, integers)?, read::list(attrs, "classlabels_strings")?);
    ensure!(numbers.is_empty() || names.is_empty(), "it has both integer and string labels");
    let labels = numbers.into_iter().chain(0..names.len() as i64).map(integers::as_float);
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
