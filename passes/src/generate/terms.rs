//! The values of a scalar body, for two vectors of points at once. An integer stays in the form in which it was made
//! until an operation needs another, and a clamp waits as long, since saturation may then do it for nothing.

use gaia_dialects::fixed_point::{per_word, range};
use gaia_dialects::ir::Elem;
use gaia_dialects::ir::machine::{GROUP_LANES, MAX_LANES};
use gaia_dialects::{Result, bail};

use super::step::{Operation, Step, Vector};

/// The least and the greatest value.
pub type Bounds = [i64; 2];

pub fn bounds_of(elem: Elem) -> Bounds {
    range(elem).into_inner().into()
}

pub fn are_short(bounds: Bounds) -> bool {
    bounds.iter().all(|&bound| i16::try_from(bound).is_ok())
}

#[derive(Clone, Copy, Debug)]
pub enum Form {
    Number,
    /// Floats, or integers of 32 bits.
    Words([Vector; 2]),
    /// 16 packed samples.
    Samples(Vector, Elem),
    /// A sum, which is yet to be rounded by so many bits.
    Sum(Vector, usize),
}

#[derive(Clone, Copy, Debug)]
pub struct Term {
    pub form: Form,
    /// Those of what the form holds. The value is that, clamped to `bounds`.
    held: Bounds,
    pub bounds: Bounds,
}

impl Term {
    pub fn new(form: Form, bounds: Bounds) -> Self {
        Self { form, held: bounds, bounds }.clamped(bounds_of(Elem::I32)).saturated(Elem::I32)
    }

    pub fn number(value: i64) -> Self {
        Self::new(Form::Number, [value; 2])
    }

    /// Floats, or integers of which nothing is known.
    pub fn words(vectors: [Vector; 2]) -> Self {
        Self::new(Form::Words(vectors), bounds_of(Elem::I32))
    }

    pub fn clamped(self, [low, high]: Bounds) -> Self {
        let bounds = self.bounds.map(|bound| bound.clamp(low, high));
        if bounds[0] == bounds[1] { Self { form: Form::Number, held: bounds, bounds } } else { Self { bounds, ..self } }
    }

    fn saturated(self, elem: Elem) -> Self {
        let [low, high] = bounds_of(elem);
        Self { held: self.held.map(|bound| bound.clamp(low, high)), ..self }
    }

    pub fn as_number(self) -> Option<i64> {
        matches!(self.form, Form::Number).then_some(self.bounds[0])
    }

    /// The first vector of its form.
    pub fn vector(self) -> Result<Vector> {
        match self.form {
            Form::Words([vector, _]) | Form::Samples(vector, _) | Form::Sum(vector, _) => Ok(vector),
            Form::Number => bail!("an accumulator must be in a vector"),
        }
    }

    pub fn is_short(self) -> bool {
        are_short(self.bounds)
    }

    /// Whether words are its only way to a sum of 16 lanes.
    pub fn is_in_words(self) -> bool {
        matches!(self.form, Form::Words(_))
            || matches!(self.form, Form::Sum(sum, _) if usize::from(sum.lanes) < MAX_LANES)
    }

    /// The same in other vectors.
    pub fn map(self, mut moved: impl FnMut(Vector) -> Vector) -> Self {
        let form = match self.form {
            Form::Number => Form::Number,
            Form::Words([low, high]) if low == high => Form::Words([moved(low); 2]),
            Form::Words(vectors) => Form::Words(vectors.map(moved)),
            Form::Samples(vector, elem) => Form::Samples(moved(vector), elem),
            Form::Sum(vector, shift) => Form::Sum(moved(vector), shift),
        };
        Self { form, ..self }
    }

    /// The ends at which what the form holds is yet to be clamped, and to what.
    fn clamps(self) -> impl Iterator<Item = (usize, i64)> {
        (0..2).filter(move |&end| self.bounds[end] != self.held[end]).map(move |end| (end, self.bounds[end]))
    }
}

/// Writes operations on terms. Lanes of a sum or of samples that stand for no point repeat others, so none overflows.
pub struct Lanewise<'s> {
    pub step: &'s mut Step,
    /// Of each vector of words.
    pub lanes: usize,
    /// Whether there is only one vector of points.
    pub lone: bool,
}

impl Step {
    /// For so many vectors of points, which are filled up to whole ones.
    pub fn whole_vectors(&mut self, count: usize) -> Lanewise<'_> {
        Lanewise { step: self, lanes: GROUP_LANES, lone: count == 1 }
    }

    pub fn one_vector(&mut self, lanes: usize) -> Lanewise<'_> {
        Lanewise { step: self, lanes, lone: true }
    }

    /// A whole vector, whose further lanes repeat the last.
    pub fn filled(&mut self, vector: Vector) -> Vector {
        self.shuffle(vector, None, (0..GROUP_LANES as u8).map(|lane| lane.min(vector.lanes - 1)))
    }
}

impl Lanewise<'_> {
    pub fn each(&mut self, mut make: impl FnMut(&mut Step, usize) -> Vector) -> [Vector; 2] {
        let low = make(self.step, 0);
        [low, if self.lone { low } else { make(self.step, 1) }]
    }

    /// A sum of 8 lanes or of 16, rounded to words.
    pub fn narrow(&mut self, sum: Vector, shift: usize) -> [Vector; 2] {
        let lanes = self.lanes as u8;
        self.each(|step, half| {
            let words = match step.operation(sum) {
                Operation::Widen { value, high: Some(high), shift: own, .. } if usize::from(own) == shift => {
                    [value, high][half]
                }
                _ if usize::from(sum.lanes) <= GROUP_LANES => step.narrow(sum, shift),
                _ => {
                    let own = step.pure(Operation::Half(sum, half as u8), GROUP_LANES);
                    step.narrow(own, shift)
                }
            };
            step.shuffle(words, None, 0..lanes)
        })
    }

    pub fn words(&mut self, term: Term) -> [Vector; 2] {
        let words = match term.form {
            Form::Number => [self.step.integer(term.bounds[0] as i32, self.lanes); 2],
            Form::Words(words) => words,
            Form::Sum(sum, shift) => self.narrow(sum, shift),
            Form::Samples(..) => {
                let sum = self.shared_sum(term);
                return self.narrow(sum, 0);
            }
        };
        term.clamps().fold(words, |words, (end, bound)| {
            let (function, b) = (["max", "min"][end], Some(self.step.integer(bound as i32, self.lanes)));
            self.each(|step, half| {
                step.pure(Operation::Apply { function, a: words[half], b }, words[half].lanes.into())
            })
        })
    }

    pub fn whole_words(&mut self, term: Term) -> [Vector; 2] {
        self.words(term).map(|words| self.step.filled(words))
    }

    /// 16 samples of 16 bits. The term must be short.
    pub fn shorts(&mut self, term: Term) -> Vector {
        let shorts = match term.form {
            Form::Number => self.step.integer(i32::from(term.bounds[0] as u16).wrapping_mul(0x1_0001), GROUP_LANES),
            Form::Samples(shorts, Elem::I16) => shorts,
            Form::Samples(samples, elem) => self.step.pure(Operation::Unpack(samples, elem), GROUP_LANES),
            _ => self.saturate(Term { bounds: term.held, ..term }, Elem::I16),
        };
        term.saturated(Elem::I16).clamps().fold(shorts, |a, (end, bound)| {
            let b = Some(self.shorts(Term::number(bound)));
            self.step.pure(Operation::Apply { function: ["short_max", "short_min"][end], a, b }, GROUP_LANES)
        })
    }

    fn widening(&mut self, term: Term, shift: usize) -> Operation {
        let (value, high) = if term.is_short() && !term.is_in_words() {
            (self.shorts(term), None)
        } else {
            let [low, high] = self.whole_words(term);
            (low, Some(high))
        };
        Operation::Widen { value, high, shift: shift as u8, elem: Elem::I48 }
    }

    /// term * 2^shift in 16 lanes, to add to.
    pub fn widen(&mut self, term: Term, shift: usize) -> Vector {
        let operation = self.widening(term, shift);
        self.step.effect(operation, MAX_LANES)
    }

    /// The term in 16 lanes, only to round from.
    fn shared_sum(&mut self, term: Term) -> Vector {
        let operation = self.widening(term, 0);
        self.step.pure(operation, MAX_LANES)
    }

    fn saturate(&mut self, term: Term, elem: Elem) -> Vector {
        let (sum, shift) = match term.form {
            Form::Sum(sum, shift) if !term.is_in_words() && term.clamps().count() == 0 => (sum, shift),
            _ => (self.shared_sum(term), 0),
        };
        self.step.pure(Operation::Pack { sum, shift: shift as u8, elem }, MAX_LANES / per_word(elem))
    }

    /// The term as 16 samples of a type, saturated.
    pub fn pack(&mut self, term: Term, elem: Elem) -> Vector {
        let term = term.clamped(bounds_of(elem));
        let is_free = term.saturated(elem).clamps().count() == 0;
        match term.form {
            Form::Samples(samples, own) if own == elem && is_free => samples,
            _ if elem == Elem::I16 => self.shorts(term),
            _ => self.saturate(if is_free { Term { bounds: term.held, ..term } } else { term }, elem),
        }
    }
}
