//! Local search on a choice of nodes, with reference counts that keep its true cost.

use super::Problem;

/// A move that would look at more classes than this is not tried, which keeps a sweep linear.
const MAX_REACH: usize = 64;
/// How many unused classes may lie between a shared value and the class that comes to use it.
const MAX_DETOUR: usize = 2;
const MAX_SWEEPS: usize = 8;

pub(super) struct Selection<'p> {
    problem: &'p Problem<'p>,
    components: &'p [usize],
    /// A candidate for every class, used or not, with no cycle.
    chosen: Vec<usize>,
    uses: Vec<usize>,
    cost: u128,
    /// The candidates that were replaced, for undoing.
    journal: Vec<usize>,
}

impl<'p> Selection<'p> {
    pub fn new(problem: &'p Problem<'p>, components: &'p [usize], chosen: Vec<usize>) -> Self {
        let uses = vec![0; chosen.len()];
        let mut selection = Self { problem, components, chosen, uses, cost: 0, journal: Vec::new() };
        selection.retain(&problem.roots);
        selection
    }

    /// The choice and its cost, once no move helps.
    pub fn improved(mut self) -> (Vec<usize>, u128) {
        for _ in 0..MAX_SWEEPS {
            let before = self.cost;
            for class in 0..self.chosen.len() {
                if self.uses[class] > 0 {
                    for &candidate in &self.problem.choices[class] {
                        self.attempt(|selection| _ = selection.switch(candidate));
                    }
                } else if self.problem.users[class].len() > 1 && !self.operands(class).is_empty() {
                    self.attempt(|selection| selection.share(class));
                }
                self.journal.clear();
            }
            if self.cost == before {
                break;
            }
        }
        (self.chosen, self.cost)
    }

    fn operands(&self, class: usize) -> &'p [usize] {
        &self.problem.candidates[self.chosen[class]].operands
    }

    fn retain(&mut self, classes: &[usize]) {
        let mut stack = classes.to_vec();
        while let Some(class) = stack.pop() {
            self.uses[class] += 1;
            if self.uses[class] == 1 {
                self.cost += self.problem.candidates[self.chosen[class]].cost;
                stack.extend(self.operands(class));
            }
        }
    }

    fn release(&mut self, classes: &[usize]) {
        let mut stack = classes.to_vec();
        while let Some(class) = stack.pop() {
            self.uses[class] -= 1;
            if self.uses[class] == 0 {
                self.cost -= self.problem.candidates[self.chosen[class]].cost;
                stack.extend(self.operands(class));
            }
        }
    }

    /// The classes that `start` reaches through those that pass `follow`, unless they are too many.
    fn reach(&self, start: &[usize], follow: impl Fn(usize) -> bool) -> Option<Vec<usize>> {
        let (mut reached, mut stack) = (Vec::new(), start.to_vec());
        while let Some(class) = stack.pop() {
            if follow(class) && !reached.contains(&class) {
                if reached.len() == MAX_REACH {
                    return None;
                }
                reached.push(class);
                stack.extend(self.operands(class));
            }
        }
        Some(reached)
    }

    fn is_near(&self, classes: &[usize]) -> bool {
        self.reach(classes, |class| self.uses[class] == 0).is_some()
    }

    /// Chooses a candidate for its class, unless that would close a cycle.
    fn switch(&mut self, index: usize) -> bool {
        let (class, operands) = (self.problem.candidates[index].class, &self.problem.candidates[index].operands);
        if self.chosen[class] == index {
            return true;
        }
        let around = self.reach(operands, |other| self.components[other] == self.components[class]);
        let allowed = around.is_some_and(|around| !around.contains(&class)) && self.is_near(operands);
        if allowed {
            self.journal.push(self.chosen[class]);
            self.choose(index);
        }
        allowed
    }

    fn choose(&mut self, index: usize) {
        let new = &self.problem.candidates[index];
        let old = &self.problem.candidates[std::mem::replace(&mut self.chosen[new.class], index)];
        if self.uses[new.class] > 0 {
            self.cost = self.cost + new.cost - old.cost;
            self.retain(&new.operands);
            self.release(&old.operands);
        }
    }

    /// Keeps a change only if it lowers the cost.
    fn attempt(&mut self, change: impl FnOnce(&mut Self)) {
        let (before, mark) = (self.cost, self.journal.len());
        change(self);
        if self.cost >= before {
            self.journal.split_off(mark).into_iter().rev().for_each(|old| self.choose(old));
        }
    }

    /// Offers an unused class to its users for free. It may pay for several, though it does for none alone.
    fn share(&mut self, class: usize) {
        if self.is_near(&[class]) {
            self.retain(&[class]);
            self.offer(class, MAX_DETOUR, &mut { MAX_REACH });
            self.release(&[class]);
        }
    }

    fn offer(&mut self, class: usize, detour: usize, budget: &mut usize) {
        for &user in &self.problem.users[class] {
            let Some(left) = budget.checked_sub(1) else { return };
            *budget = left;
            let owner = self.problem.candidates[user].class;
            self.attempt(|selection| {
                if selection.uses[owner] > 0 {
                    selection.switch(user);
                } else if detour > 0 && selection.switch(user) {
                    selection.offer(owner, detour - 1, budget);
                }
            });
        }
    }
}
