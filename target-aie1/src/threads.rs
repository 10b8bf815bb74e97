//! Runs independent jobs at once. The results never depend on how many threads there are.

use std::sync::LazyLock;

use gaia_dialects::Result;
use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

/// The search, which takes most of the time, never has more to do at once.
const MOST_THREADS: usize = 8;

/// Absent on one core, or if the system refuses threads.
static POOL: LazyLock<Option<ThreadPool>> = LazyLock::new(|| {
    let cores = std::thread::available_parallelism().ok().filter(|cores| cores.get() > 1)?;
    ThreadPoolBuilder::new().num_threads(cores.get().min(MOST_THREADS)).build().ok()
});

/// The result of each job, in order, or the error of the first that fails.
pub fn try_side_by_side<T: Send, R: Send>(
    jobs: impl IntoIterator<Item = T>,
    run: impl Fn(T) -> Result<R> + Send + Sync,
) -> Result<Vec<R>> {
    side_by_side(jobs, run).into_iter().collect()
}

/// The result of each job, in order.
pub fn side_by_side<T: Send, R: Send>(jobs: impl IntoIterator<Item = T>, run: impl Fn(T) -> R + Send + Sync) -> Vec<R> {
    let jobs = Vec::from_iter(jobs);
    match POOL.as_ref().filter(|_| jobs.len() > 1) {
        Some(pool) => pool.install(|| jobs.into_par_iter().with_max_len(1).map(run).collect()),
        None => jobs.into_iter().map(run).collect(),
    }
}
