//! A line on standard error that says what long work is doing. It is drawn only on a terminal.

use std::io::{IsTerminal, stderr};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};
use tracing::level_filters::LevelFilter;

/// Work that ends sooner shows nothing.
const DELAY: Duration = Duration::from_millis(300);
const TICK: Duration = Duration::from_millis(100);

static SHOWN: Mutex<Option<ProgressBar>> = Mutex::new(None);

fn shown() -> MutexGuard<'static, Option<ProgressBar>> {
    SHOWN.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Takes the line away while `write` runs.
pub fn suspend(write: impl FnOnce()) {
    let bar = shown().clone();
    match bar {
        Some(bar) => bar.suspend(write),
        None => write(),
    }
}

/// The line is cleared when this is dropped.
pub struct Progress {
    bar: ProgressBar,
    ticker: Option<(Sender<()>, JoinHandle<()>)>,
}

impl Progress {
    pub fn start(doing: &str) -> Self {
        let bar = ProgressBar::hidden().with_finish(ProgressFinish::AndClear);
        let style = ProgressStyle::with_template("{spinner:.cyan} {elapsed:>3.dim} {wide_msg}");
        bar.set_style(style.unwrap_or_else(|_| ProgressStyle::default_spinner()));
        bar.set_message(doing.to_owned());
        // Tracing writes to standard error too, and says more.
        let is_wanted = stderr().is_terminal() && LevelFilter::current() == LevelFilter::OFF;
        Self { ticker: is_wanted.then(|| tick(bar.clone())).flatten(), bar }
    }

    pub fn now(&self, doing: &str) {
        self.bar.set_message(doing.to_owned());
    }
}

fn tick(bar: ProgressBar) -> Option<(Sender<()>, JoinHandle<()>)> {
    let (stop, stopped) = mpsc::channel();
    let goes_on = move |time| stopped.recv_timeout(time) == Err(RecvTimeoutError::Timeout);
    let draw = move || {
        if goes_on(DELAY) {
            *shown() = Some(bar.clone());
            bar.set_draw_target(ProgressDrawTarget::stderr());
            bar.tick();
            while goes_on(TICK) {
                bar.tick();
            }
            bar.finish_and_clear();
            *shown() = None;
        }
    };
    Some((stop, thread::Builder::new().spawn(draw).ok()?))
}

impl Drop for Progress {
    fn drop(&mut self) {
        if let Some((stop, ticker)) = self.ticker.take() {
            drop(stop);
            ticker.join().ok();
        }
    }
}
