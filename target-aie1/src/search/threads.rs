//! Runs independent parts of the search at once. The results never depend on how many threads there are.

use std::sync::LazyLock;

use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

/// The search never has more to do at once.
const MOST_THREADS: usize = 8;

/// Absent on one core, or if the system refuses threads.
static POOL: LazyLock<Option<ThreadPool>> = LazyLock::new(|| {
    let cores = std::thread::available_parallelism().ok().filter(|cores| cores.get() > 1)?;
    ThreadPoolBuilder::new().num_threads(cores.get().min(MOST_THREADS)).build().ok()
});

/// The result of each job, in order.
pub fn side_by_side<T: Send, R: Send>(jobs: Vec<T>, run: impl Fn(T) -> R + Send + Sync) -> Vec<R> {
    match POOL.as_ref().filter(|_| jobs.len() > 1) {
        Some(pool) => pool.install(|| jobs.into_par_iter().with_max_len(1).map(run).collect()),
        None => jobs.into_iter().map(run).collect(),
    }
}
