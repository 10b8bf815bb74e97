//! How the pieces of a split reduction join their sums.

/// The earlier pieces whose sums one of `count` adds to its own. The last piece ends up with them all.
///
/// With `branches`, a piece takes one half of those below it from its neighbour, which a link can serve, and the other
/// half from further back, so that a sum crosses few kernels. Otherwise they form one chain.
pub fn joined_pieces(piece: usize, count: usize, branches: bool) -> [Option<usize>; 2] {
    if !branches {
        return [piece.checked_sub(1), None];
    }
    let mut subtree = 0..count;
    loop {
        let root = subtree.end - 1;
        let middle = subtree.start + (root - subtree.start) / 2;
        if piece == root {
            return [(middle > subtree.start).then(|| middle - 1), (root > middle).then(|| root - 1)];
        }
        subtree = if piece < middle { subtree.start..middle } else { middle..root };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_sum_is_taken_once_and_crosses_few_kernels() {
        for count in 1..100usize {
            let (mut taken, mut depths) = (Vec::new(), Vec::<u32>::new());
            for piece in 0..count {
                let joined = joined_pieces(piece, count, true).into_iter().flatten();
                depths.push(joined.clone().map(|earlier| depths[earlier] + 1).max().unwrap_or(0));
                taken.extend(joined);
            }
            taken.sort_unstable();
            assert_eq!(taken, Vec::from_iter(0..count - 1));
            assert_eq!(depths[count - 1], count.ilog2());
        }
    }
}
