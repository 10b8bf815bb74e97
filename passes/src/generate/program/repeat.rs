//! Writes each block once. A block that reads the same constants, and picks its lanes alike, only moves its addresses.

use gaia_dialects::Result;

use super::{Memory, Program};
use crate::generate::reroll::{Instance, Shape};
use crate::generate::step::Operation;
use crate::generate::terms::Term;
use crate::plan::Task;

/// For each memory that a block reads cells from, the word of the first.
type Anchors = Vec<(usize, i64)>;

pub struct Known {
    instance: Instance,
    anchors: Anchors,
    /// For each base address, the offset and the lanes of the load that reaches furthest.
    furthest: Vec<(i32, u8)>,
    carried: Vec<Term>,
}

impl Program<'_> {
    /// Adds the step of a task's body, which `write` writes unless it is known.
    pub fn once(&mut self, piece: usize, task: &Task, write: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let (key, anchors) = self.key(piece, task)?;
        let Some(known) = self.known.get(&key) else {
            write(self)?;
            let mut furthest = vec![(0, 0); self.step.bases.len()];
            for &(operation, lanes) in &self.step.template.operations {
                if let Operation::Load(at, step) = operation {
                    let (own, end) = (&mut furthest[at.base as usize], |load: &(i32, u8)| load.0 + i32::from(load.1));
                    *own = std::cmp::max_by_key(
                        *own,
                        (at.offset + (i32::from(lanes) - 1) * (step as i32 - 1), lanes),
                        end,
                    );
                }
            }
            let steps = self.steps.len();
            self.end_step();
            let known = |instance| (key, Known { instance, anchors, furthest, carried: self.carried.clone() });
            self.known.extend(self.steps.get(steps).cloned().map(known));
            return Ok(());
        };
        let mut instance = Instance { task: self.task, ..known.instance.clone() };
        let Shape::Step(template) = &self.shapes[instance.shape] else { return Ok(()) };
        for ((base, &memory), &(offset, lanes)) in
            instance.bases.iter_mut().zip(&template.memories).zip(&known.furthest)
        {
            if let Some(at) = anchors.iter().position(|anchor| anchor.0 == memory) {
                *base += anchors[at].1 - known.anchors[at].1;
                self.memories[memory].reach((*base + i64::from(offset)) as usize, lanes.into());
            }
        }
        self.carried.clone_from(&known.carried);
        self.steps.push(instance);
        Ok(())
    }

    fn key(&mut self, piece: usize, task: &Task) -> Result<(Vec<i64>, Anchors)> {
        let layer = &self.plan.network.layers[self.plan.work.pieces[piece].layer];
        let (mut key, mut anchors) = (Vec::with_capacity(16 + 3 * task.needs.len()), Anchors::new());
        key.extend([piece as i64, task.pattern.into()]);
        key.extend(task.ranges.iter().map(|range| range.len() as i64));
        for operand in layer.inputs().iter().filter(|operand| operand.is_constant() && operand.splat.is_none()) {
            key.extend(operand.positions(&task.ranges).next().map(|start| start as i64));
        }
        for &cell in &task.needs {
            let (memory, word) = self.address(cell + self.first_cell)?;
            let anchor = anchors.iter().find(|anchor| anchor.0 == memory).map(|anchor| anchor.1).unwrap_or_else(|| {
                // A load is cut short at the end of a window, so there the very place counts.
                let is_window = matches!(self.memories[memory], Memory::Window { .. });
                key.push(if is_window { word } else { word % self.plan.graph.core.alignment() } as i64);
                anchors.push((memory, word as i64));
                word as i64
            });
            key.extend([memory as i64, word as i64 - anchor, self.plan.cell(cell).lanes as i64]);
        }
        Ok((key, anchors))
    }
}
