//! The `pooldeck` command.

fn main() -> std::process::ExitCode {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    share_one_heap();
    pooldeck::run()
}

/// glibc gives each thread a heap of its own. A Node is often replaced on another thread than the
/// one that read it, so under churn every heap grows, and none can use the gaps in the others.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[expect(unsafe_code)]
fn share_one_heap() {
    // SAFETY: it takes two integers, and no other thread has been started.
    unsafe { libc::mallopt(libc::M_ARENA_MAX, 1) };
}
