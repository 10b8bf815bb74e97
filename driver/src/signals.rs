//! Keeps Ctrl-C and the like away from work that must not stop half way.

/// Such a signal takes effect once `work` is done. A thread that `work` starts never takes one.
#[cfg(unix)]
#[allow(unsafe_code)]
pub fn held_back<T>(work: impl FnOnce() -> T) -> T {
    // SAFETY: a set of signals is plain data, and each call gets pointers to sets that outlive it.
    let earlier = unsafe {
        let [mut held, mut earlier] = std::mem::zeroed::<[libc::sigset_t; 2]>();
        libc::sigemptyset(&mut held);
        for signal in [libc::SIGHUP, libc::SIGINT, libc::SIGQUIT, libc::SIGTERM] {
            libc::sigaddset(&mut held, signal);
        }
        libc::pthread_sigmask(libc::SIG_BLOCK, &held, &mut earlier);
        earlier
    };
    let result = work();
    // SAFETY: as above, and the last pointer may be null.
    unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &earlier, std::ptr::null_mut()) };
    result
}

#[cfg(not(unix))]
pub fn held_back<T>(work: impl FnOnce() -> T) -> T {
    work()
}
