//! Keeps Ctrl-C and the like away from work that must not stop half way.

/// Such a signal takes effect once `work` is done. It is caught, since blocking it would only send it to another thread.
#[cfg(unix)]
#[allow(unsafe_code)]
pub fn held_back<T>(work: impl FnOnce() -> T) -> T {
    use std::sync::atomic::{AtomicI32, Ordering::SeqCst};
    use std::sync::{Mutex, PoisonError};

    const RELEASED: libc::c_int = -1;
    const NONE_YET: libc::c_int = 0;
    static CAUGHT: AtomicI32 = AtomicI32::new(RELEASED);
    static TURN: Mutex<()> = Mutex::new(());

    extern "C" fn note(signal: libc::c_int) {
        if CAUGHT.compare_exchange(NONE_YET, signal, SeqCst, SeqCst) == Err(RELEASED) {
            // SAFETY: a handler may call `raise`. The work ended meanwhile, so the earlier action is back.
            unsafe { libc::raise(signal) };
        }
    }

    let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    CAUGHT.store(NONE_YET, SeqCst);
    // SAFETY: an action is plain data that outlives each call, and `note` does only what a handler may.
    let earlier = [libc::SIGHUP, libc::SIGINT, libc::SIGQUIT, libc::SIGTERM].map(|signal| unsafe {
        let [mut noting, mut earlier] = std::mem::zeroed::<[libc::sigaction; 2]>();
        (noting.sa_sigaction, noting.sa_flags) = (note as *const () as libc::sighandler_t, libc::SA_RESTART);
        libc::sigaction(signal, std::ptr::null(), &mut earlier);
        if earlier.sa_sigaction != libc::SIG_IGN {
            libc::sigaction(signal, &noting, std::ptr::null_mut());
        }
        (signal, earlier)
    });
    let result = work();
    for (signal, action) in &earlier {
        // SAFETY: it is the action that the system gave.
        unsafe { libc::sigaction(*signal, action, std::ptr::null_mut()) };
    }
    let caught = CAUGHT.swap(RELEASED, SeqCst);
    if caught != NONE_YET {
        // SAFETY: it takes no pointer.
        unsafe { libc::raise(caught) };
    }
    result
}

#[cfg(not(unix))]
pub fn held_back<T>(work: impl FnOnce() -> T) -> T {
    work()
}
