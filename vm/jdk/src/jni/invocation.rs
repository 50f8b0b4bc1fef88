//! `JNIInvokeInterface`: how foreign code finds its `JNIEnv`, and how its own threads join the VM.

use std::ffi::c_char;
use std::io::{Write, stderr};
use std::mem::MaybeUninit;
use std::ptr;
use std::sync::LazyLock;

use midden_classfile::Name;
use midden_runtime::{Handle, NewThread, Result, Thread, ThreadState, vm};

use super::{Status, supports_version, versions};
use crate::entry::{Env, FromForeign, Jobject, addresses, enter, entry};
use crate::settings::settings;
use crate::threads;

/// A `JavaVM*`: the address of a pointer to the table.
pub type JavaVm = *const &'static [usize; 8];

static JAVA_VM: LazyLock<&'static [usize; 8]> = LazyLock::new(|| {
    let [destroy, attach, detach, get_env, attach_daemon] =
        addresses![destroy_vm, attach::<false>, detach, get_env, attach::<true>];
    Box::leak(Box::new([0, 0, 0, destroy, attach, detach, get_env, attach_daemon]))
});

/// The one `JavaVM*`.
pub fn java_vm() -> JavaVm {
    &raw const *JAVA_VM
}

/// `JavaVMAttachArgs`
#[repr(C)]
struct AttachArguments {
    version: i32,
    name: *const c_char,
    group: Jobject,
}

entry! {
    pub(super) fn GetVersion(_thread) -> i32 {
        Ok(versions().last().unwrap_or_default())
    }
}

#[allow(non_snake_case)]
pub(super) extern "C" fn GetJavaVM(_: Env, java_vm: &mut MaybeUninit<JavaVm>) -> Status {
    java_vm.write(self::java_vm());
    Status::OK
}

/// # Safety
/// `java_vms` has room for `capacity` of them.
#[unsafe(no_mangle)]
unsafe extern "C" fn JNI_GetCreatedJavaVMs(
    java_vms: *mut JavaVm,
    capacity: i32,
    count: Option<&mut MaybeUninit<i32>>,
) -> Status {
    if capacity > 0 {
        // SAFETY: the caller's promise.
        unsafe { java_vms.write(java_vm()) };
    }
    if let Some(count) = count {
        count.write(1);
    }
    Status::OK
}

/// Whoever can call this is in Midden's process, which has its one VM.
#[unsafe(no_mangle)]
extern "C" fn JNI_CreateJavaVM() -> Status {
    Status::EXISTS
}

/// The arguments begin with their version, and have no other default.
#[unsafe(no_mangle)]
extern "C" fn JNI_GetDefaultJavaVMInitArgs(version: &i32) -> Status {
    if supports_version(*version) { Status::OK } else { Status::ERROR }
}

/// Only the launcher, which made the VM, may end it.
extern "C" fn destroy_vm(_: JavaVm) -> Status {
    _ = writeln!(stderr(), "Midden does not implement DestroyJavaVM");
    Status::ERROR
}

extern "C" fn get_env(_: JavaVm, env: &mut MaybeUninit<Env>, version: i32) -> Status {
    if let Some(other) = settings().tools.environment(version) {
        env.write(other.cast());
        return Status::OK;
    }
    let (found, status) = match ThreadState::current() {
        None => (ptr::null(), Status::DETACHED),
        Some(_) if !supports_version(version) => (ptr::null(), Status::BAD_VERSION),
        Some(state) => (ptr::from_ref(state), Status::OK),
    };
    env.write(found);
    status
}

unsafe extern "C" fn attach<const DAEMON: bool>(
    _: JavaVm,
    env: &mut MaybeUninit<Env>,
    arguments: Option<&AttachArguments>,
) -> Status {
    if let Some(state) = ThreadState::current() {
        env.write(state);
        return Status::OK;
    }
    let Ok(new_thread) = NewThread::register(vm().options.stack_size) else { return Status::NO_MEMORY };
    // The other half is for the foreign code and collections that the deepest Java frame may start.
    let state = new_thread.adopt_current_thread(machine_stack_left() / 2);
    let arguments = arguments.filter(|arguments| supports_version(arguments.version));
    // SAFETY: the thread is newly attached, and the caller passes valid arguments.
    let status = unsafe { enter(state, |thread| make_java_thread(thread, arguments, DAEMON)) };
    if status == Status::OK {
        env.write(state);
    } else {
        // SAFETY: it has left the VM, with no frame, and nobody has been given its state.
        unsafe { state.detach() };
    }
    status
}

/// # Safety
/// The name is null or a C string, and the group is null or a global reference.
unsafe fn make_java_thread(thread: &mut Thread, arguments: Option<&AttachArguments>, daemon: bool) -> Result<Status> {
    let (name, group) = arguments.map(|arguments| (arguments.name, arguments.group)).unwrap_or_default();
    // SAFETY: the caller's promise.
    let (name, group) =
        unsafe { (Option::<Name>::from_foreign(thread, name)?, Option::<Handle>::from_foreign(thread, group)?) };
    threads::attach_current(thread, group, name.map(|name| name.to_string()).as_deref(), daemon)?;
    Ok(Status::OK)
}

/// Attaches the calling thread as a daemon, unless it is attached.
pub(crate) fn attach_daemon() -> Option<&'static ThreadState> {
    // SAFETY: there are no arguments to be wrong.
    unsafe { attach::<true>(ptr::null(), &mut MaybeUninit::uninit(), None) };
    ThreadState::current()
}

unsafe extern "C" fn detach(_: JavaVm) -> Status {
    // SAFETY: JNI has the same contract.
    unsafe { detach_current() }
}

/// # Safety
/// The caller is foreign code, and does not use its `JNIEnv` again.
pub(crate) unsafe fn detach_current() -> Status {
    let Some(state) = ThreadState::current() else { return Status::OK };
    if state.frames().next().is_some() {
        return Status::ERROR;
    }
    // SAFETY: the caller's promise, and it has no Java frame under it.
    unsafe {
        state.enter(threads::finish_current);
        state.detach();
    }
    Status::OK
}

/// The bytes by which the calling thread's stack can still grow.
fn machine_stack_left() -> usize {
    let mut attributes = MaybeUninit::uninit();
    let (mut lowest, mut size) = (ptr::null_mut(), 0);
    // SAFETY: the attributes are read and destroyed only once the first call has filled them in.
    unsafe {
        if libc::pthread_getattr_np(libc::pthread_self(), attributes.as_mut_ptr()) != 0 {
            return libc::PTHREAD_STACK_MIN;
        }
        libc::pthread_attr_getstack(attributes.as_ptr(), &mut lowest, &mut size);
        libc::pthread_attr_destroy(attributes.as_mut_ptr());
    }
    attributes.as_ptr().addr() - lowest.addr()
}
