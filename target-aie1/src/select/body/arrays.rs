//! A kernel's tables and buffers. They are defined last, once it is known how far loads read past their ends.

use gaia_dialects::ir::{Elem, Op, Tensor, Type, Value, ValueMap};
use gaia_dialects::{Result, attrs, ensure};
use indexmap::{IndexMap, IndexSet};

use super::memory::Place;
use crate::aie1;
use crate::device::{HALF, LANES};

struct Declared {
    op: Op,
    /// One past the last word that is touched.
    reach: usize,
}

/// The constants of one element type, in two tables. Until those are defined, `memories` stand for them.
struct Pool {
    words: IndexSet<u32>,
    vectors: IndexSet<[u32; LANES]>,
    memories: [Value; 2],
}

#[derive(Default)]
pub struct Arrays {
    declared: IndexMap<Value, Declared>,
    pools: IndexMap<Elem, Pool>,
    stores: ValueMap<usize>,
}

impl Arrays {
    pub fn declare(&mut self, op: &Op) -> Result<()> {
        let elem = op.result()?.ty().elem();
        ensure!(matches!(elem, Elem::F32 | Elem::I32), "a table holds f32 or i32, not {elem}");
        self.declared.insert(op.result()?.clone(), Declared { op: op.clone(), reach: 0 });
        Ok(())
    }

    /// Whether words up to `end` may be touched. An array grows to allow it; a window cannot.
    pub fn reach(&mut self, memory: &Value, end: usize) -> bool {
        let declared = self.declared.get_mut(memory);
        declared.map(|declared| declared.reach = declared.reach.max(end)).is_some() || end <= memory.ty().count()
    }

    pub fn count_store(&mut self, memory: &Value) {
        *self.stores.entry(memory.clone()).or_default() += 1;
    }

    pub fn stores(&self, memory: &Value) -> usize {
        self.stores.get(memory).copied().unwrap_or(0)
    }

    fn pool(&mut self, elem: Elem) -> &mut Pool {
        let memories = || [(); 2].map(|_| Value::new(Type::MemRef(0, elem)));
        let empty = || Pool { words: IndexSet::new(), vectors: IndexSet::new(), memories: memories() };
        self.pools.entry(elem).or_insert_with(empty)
    }

    pub fn is_pool(&self, memory: &Value) -> bool {
        self.pools.values().any(|pool| pool.memories.contains(memory))
    }

    pub fn pool_word(&mut self, elem: Elem, bits: u32) -> Place {
        let pool = self.pool(elem);
        Place::fixed(&pool.memories[0], pool.words.insert_full(bits).0)
    }

    pub fn pool_vector(&mut self, elem: Elem, words: [u32; LANES]) -> Place {
        let pool = self.pool(elem);
        Place::fixed(&pool.memories[1], pool.vectors.insert_full(words).0 * LANES)
    }

    /// The ops that define every array in use, and what each of them replaces.
    pub fn define(self) -> Result<(Vec<Op>, ValueMap<Value>)> {
        let mut defined = Vec::new();
        for (memory, Declared { op, reach }) in self.declared.into_iter().filter(|(_, array)| array.reach > 0) {
            let (size, elem) = (reach.max(memory.ty().count()).next_multiple_of(HALF), memory.ty().elem());
            let mut definition = match op.attrs.optional::<Tensor>("value")? {
                Some(value) if value.count() == size => table(value.reshaped(&[size])?),
                Some(value) => table(padded(value.bits().map(|bits| bits as u32), size, elem)?),
                None => {
                    let mut attrs = op.attrs.clone();
                    attrs.set("size", size);
                    Op::new(aie1::BUFFER, Vec::new(), attrs, vec![Type::MemRef(size, elem)])
                }
            };
            op.attrs.raw("name").into_iter().for_each(|name| definition.attrs.set("name", name.clone()));
            defined.push((memory, definition.at(&op.location)));
        }
        for (elem, Pool { words, vectors, memories }) in self.pools {
            let contents = [Vec::from_iter(words), vectors.into_iter().flatten().collect()];
            for (memory, words) in memories.into_iter().zip(contents).filter(|(_, words)| !words.is_empty()) {
                let size = words.len().next_multiple_of(LANES);
                let mut definition = table(padded(words.into_iter(), size, elem)?);
                definition.attrs.set("name", "constants");
                defined.push((memory, definition));
            }
        }
        let replacements = defined.iter().map(|(memory, op)| (memory.clone(), op.results[0].clone())).collect();
        Ok((defined.into_iter().map(|(_, op)| op).collect(), replacements))
    }
}

fn table(value: Tensor) -> Op {
    let ty = Type::MemRef(value.count(), value.elem());
    Op::new(aie1::TABLE, Vec::new(), attrs! { value = value }, vec![ty])
}

fn padded(words: impl Iterator<Item = u32>, size: usize, elem: Elem) -> Result<Tensor> {
    Tensor::from_words(&Vec::from_iter(words.chain(std::iter::repeat(0)).take(size)), elem)
}
