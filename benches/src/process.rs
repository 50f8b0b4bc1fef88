//! Runs one process under a time limit, and measures it.

use std::io::{Read, Seek};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitStatus, Stdio};
use std::sync::mpsc;
use std::time::{Duration, Instant};
use std::{io, mem, thread};

use anyhow::{Context, Result};

use crate::interrupt::Deferral;

const POLL_PERIOD: Duration = Duration::from_millis(50);
const ANSWER_LIMIT: Duration = Duration::from_secs(60);
/// These would add options that the record of the run does not show.
const OPTION_VARIABLES: [&str; 3] = ["JAVA_TOOL_OPTIONS", "_JAVA_OPTIONS", "JDK_JAVA_OPTIONS"];

pub struct Finished {
    /// None if its time ran out.
    pub status: Option<ExitStatus>,
    pub wall: Duration,
    pub cpu: Duration,
    pub peak_rss_bytes: u64,
}

/// The child leads a process group, all of which is killed before this returns.
pub fn run(command: &mut Command, limit: Duration) -> Result<Finished> {
    for variable in OPTION_VARIABLES {
        command.env_remove(variable);
    }
    command.stdin(Stdio::null()).process_group(0);
    // SAFETY: the closure makes one system call, and neither allocates nor locks, so it may run after a fork.
    unsafe { command.pre_exec(die_with_parent) };

    let deferral = Deferral::begin();
    let start = Instant::now();
    let pid = command.spawn().with_context(|| format!("cannot start {}", command.get_program().display()))?.id();
    let (sender, receiver) = mpsc::channel();
    let waiter = thread::spawn(move || sender.send(await_exit(pid).map(|()| start.elapsed())));
    let exited_after = loop {
        match receiver.recv_timeout(POLL_PERIOD) {
            Ok(wall) => break Some(wall),
            Err(_) if start.elapsed() >= limit || deferral.check().is_err() => break None,
            Err(_) => {}
        }
    };
    let pid = pid.cast_signed();
    // SAFETY: takes no pointer. The child is not yet reaped, so the number still names its group.
    unsafe { libc::killpg(pid, libc::SIGKILL) };
    waiter.join().expect("the waiter does not panic")?;
    let (status, usage) = reap(pid)?;
    if status.signal() == Some(libc::SIGTERM) || status.code() == Some(128 + libc::SIGTERM) {
        // Slurm cancels a job by signalling each of its processes. That is no crash, so let our own signal arrive.
        thread::sleep(10 * POLL_PERIOD);
    }
    deferral.check()?;
    Ok(Finished {
        status: exited_after.is_some().then_some(status),
        wall: exited_after.transpose()?.unwrap_or_else(|| start.elapsed()),
        cpu: duration(usage.ru_utime) + duration(usage.ru_stime),
        peak_rss_bytes: usage.ru_maxrss.unsigned_abs() * 1024,
    })
}

/// Puts a question such as `-version` to a VM. Returns whether it succeeded, and what it wrote on both streams.
pub fn ask(command: &mut Command) -> Result<(bool, String)> {
    let mut output = tempfile::tempfile()?;
    command.stdout(output.try_clone()?).stderr(output.try_clone()?);
    let status = run(command, ANSWER_LIMIT)?.status;
    let mut bytes = Vec::new();
    output.rewind()?;
    output.read_to_end(&mut bytes)?;
    Ok((status.is_some_and(|it| it.success()), String::from_utf8_lossy(&bytes).into_owned()))
}

/// Covers the signals that the lab does not catch.
fn die_with_parent() -> io::Result<()> {
    // SAFETY: this option takes a signal's number, and no pointer.
    retry(|| unsafe { libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL as libc::c_ulong) })
}

/// Leaves the child unreaped.
fn await_exit(pid: u32) -> io::Result<()> {
    let mut info = mem::MaybeUninit::uninit();
    // SAFETY: `info` is a place for one `siginfo_t`, and is not read.
    retry(|| unsafe { libc::waitid(libc::P_PID, pid, info.as_mut_ptr(), libc::WEXITED | libc::WNOWAIT) })
}

fn reap(pid: libc::pid_t) -> io::Result<(ExitStatus, libc::rusage)> {
    let mut status = 0;
    // SAFETY: `rusage` holds only integers.
    let mut usage = unsafe { mem::zeroed() };
    // SAFETY: both pointers are to locals of the types that `wait4` writes.
    retry(|| unsafe { libc::wait4(pid, &mut status, 0, &mut usage) })?;
    Ok((ExitStatus::from_raw(status), usage))
}

fn retry(mut system_call: impl FnMut() -> libc::c_int) -> io::Result<()> {
    while system_call() == -1 {
        let error = io::Error::last_os_error();
        if error.kind() != io::ErrorKind::Interrupted {
            return Err(error);
        }
    }
    Ok(())
}

fn duration(time: libc::timeval) -> Duration {
    Duration::from_secs(time.tv_sec.unsigned_abs()) + Duration::from_micros(time.tv_usec.unsigned_abs())
}
