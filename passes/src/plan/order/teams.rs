//! Keeps the nests in step. Each takes one round in its turn, and only when a reader will soon want it. No branch of a
//! model then runs ahead of another, and the last rows of an event pass as all the others do.

use std::collections::BTreeMap;

use gaia_dialects::sched::Schedule;

use super::Orderer;
use crate::plan::{CellId, Network, Piece};

/// A team that keeps pace with its input may be this many rounds ahead of its readers, as a skip connection is.
const LEAD: usize = 8;

/// A kernel, and the place of a piece there.
type Member = (usize, usize);

/// The pieces of a layer that have the same rounds, and take them together.
pub(super) struct Team {
    members: Vec<Member>,
    /// The tensor that their cells belong to.
    tensor: usize,
    /// The pieces that read it. There are none if any does not wait for turns.
    readers: Vec<Member>,
    /// Whether its input was there for another round when it last took one.
    has_surplus: bool,
}

/// Where a piece starts along the axis of its rounds, if it has any.
pub(super) fn first_round(network: &Network, schedules: &[Schedule], piece: &Piece) -> Option<usize> {
    let level = schedules[piece.layer].loops.iter().find(|level| level.mode.is_round())?;
    (!network.layers[piece.layer].recurrent).then_some(piece.ranges[level.axis].start)
}

/// From the members of each replica, layer and first round.
pub(super) fn all(network: &Network, teams: &BTreeMap<(usize, usize, usize), Vec<Member>>) -> Vec<Team> {
    let team = |(&(replica, layer, _), members): (&(usize, usize, usize), &Vec<Member>)| {
        let pieces_of = |reader: usize| {
            let own = teams.range((replica, reader, 0)..(replica, reader + 1, 0));
            Some(own.flat_map(|(_, members)| members.clone()).collect::<Vec<_>>()).filter(|all| !all.is_empty())
        };
        let readers: Option<Vec<_>> = network.readers(layer).map(pieces_of).collect();
        let tensor = network.inputs.len() + 2 * network.layers[layer].buffer;
        Team { members: members.clone(), tensor, readers: readers.unwrap_or_default().concat(), has_surplus: false }
    };
    teams.iter().map(team).collect()
}

impl Orderer<'_> {
    /// Gives a round to each team that can take one, and goes round again while any can.
    pub(super) fn take_turns(&mut self) {
        self.settle();
        let (mut teams, mut has_run) = (std::mem::take(&mut self.teams), true);
        while std::mem::take(&mut has_run) {
            for team in &mut teams {
                if self.is_ready(team) && self.is_awaited(team) {
                    // A kernel does its own round before it relays that of a lower one.
                    for &(kernel, at) in team.members.iter().rev() {
                        self.kernels[kernel].pieces[at].is_paused = false;
                        self.run_ready(kernel);
                        self.settle();
                    }
                    (has_run, team.has_surplus) = (true, self.is_ready(team));
                }
            }
        }
        self.teams = teams;
    }

    /// Once an event has arrived whole, the pieces of its replica that still have rounds take them without their teams.
    /// A piece may be waiting for another of its own team.
    pub(super) fn finish_rounds(&mut self, first_cell: CellId) {
        loop {
            let mut members = self.teams.iter().flat_map(|team| &team.members);
            let Some(&(kernel, at)) = members.find(|&&(kernel, at)| {
                let kernel = &mut self.kernels[kernel];
                kernel.first_cell == first_cell
                    && kernel.pieces[at].is_paused
                    && kernel.is_ready(self.work, at) == Some(true)
            }) else {
                return;
            };
            self.kernels[kernel].pieces[at].is_paused = false;
            self.run_ready(kernel);
            self.take_turns();
        }
    }

    fn is_ready(&mut self, team: &Team) -> bool {
        let mut unfinished = team.members.iter().filter_map(|&(kernel, at)| {
            let kernel = &mut self.kernels[kernel];
            Some(kernel.is_ready(self.work, at)? && kernel.pieces[at].is_paused)
        });
        unfinished.next() == Some(true) && unfinished.all(|is_ready| is_ready)
    }

    /// Whether a reader lacks any of its cells for the next rounds, or all its readers are done.
    fn is_awaited(&self, team: &Team) -> bool {
        let lacks = |&(kernel, at): &Member| {
            let (kernel, progress) = (&self.kernels[kernel], &self.kernels[kernel].pieces[at]);
            let tasks =
                Some(&self.work.pieces[progress.piece].tasks[progress.task..]).filter(|left| !left.is_empty())?;
            let rounds = tasks.split_inclusive(|task| task.ends_round).take(if team.has_surplus { 1 } else { LEAD });
            let mut cells = rounds.flat_map(|round| &round[0].gate);
            Some(cells.any(|&cell| {
                !kernel.has.contains((cell + kernel.first_cell) as usize) && self.work.cell(cell).tensor == team.tensor
            }))
        };
        let mut unfinished = team.readers.iter().filter_map(lacks).peekable();
        unfinished.peek().is_none() || unfinished.any(|lacks| lacks)
    }
}
