//! The interpreter's instructions, and a translated method.

use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU8, AtomicU64};

use super::reference_map::ReferenceMaps;
use crate::Method;

/// What an instruction does. `a`, `b` and `c` are registers unless it says otherwise; the result goes to `a`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
#[rustfmt::skip]
pub(super) enum Op {
    /// `data`
    Constant,
    /// `b`
    Move,
    /// The object in the root slot at `data`.
    LoadRoot,

    // `b` and `c` combined.
    AddInt, SubInt, MulInt, DivInt, RemInt, ShlInt, ShrInt, UshrInt, AndInt, OrInt, XorInt,
    AddLong, SubLong, MulLong, DivLong, RemLong, ShlLong, ShrLong, UshrLong, AndLong, OrLong, XorLong,
    AddFloat, SubFloat, MulFloat, DivFloat, RemFloat,
    AddDouble, SubDouble, MulDouble, DivDouble, RemDouble,
    // `b` and `data` combined.
    AddIntConstant, MulIntConstant, ShlIntConstant, ShrIntConstant, UshrIntConstant, AndIntConstant,
    // `b` against `c`, or `data` if they are unordered.
    CompareLong, CompareFloat, CompareDouble,
    // Of `b`.
    NegInt, NegLong, NegFloat, NegDouble,
    IntToLong, IntToFloat, IntToDouble, IntToByte, IntToChar, IntToShort,
    LongToInt, LongToFloat, LongToDouble,
    FloatToInt, FloatToLong, FloatToDouble,
    DoubleToInt, DoubleToLong, DoubleToFloat,

    // Jumps go as many instructions as the low half of `data` says. References compare as ints.
    // `b` against `c`.
    IfEq, IfNe, IfLt, IfGe, IfGt, IfLe,
    // `b` against the high half of `data`.
    IfEqConstant, IfNeConstant, IfLtConstant, IfGeConstant, IfGtConstant, IfLeConstant,
    Goto,
    /// A poll, then a jump.
    Loop,
    Poll,
    /// On `b`, by the [`Switch`] at `data`.
    Switch,
    /// `b`, masked by `data`.
    Return,
    /// `b`
    Throw,

    // Element `c` of the array `b`. A store takes its value from `a`.
    LoadByte, LoadChar, LoadShort, LoadWord, LoadLong, LoadReference,
    StoreByte, StoreShort, StoreWord, StoreLong, StoreReference,
    ArrayLength,

    /// Not yet resolved: becomes one of those below, or a constant.
    Link,
    // The field at offset `data` in `b`. A put takes its value from `a`.
    GetByte, GetChar, GetShort, GetWord, GetLong, GetReference,
    PutBoolean, PutByte, PutShort, PutWord, PutLong, PutReference,
    // `data` is the field.
    PutVolatile, GetStatic, GetStaticReference, PutStatic,

    // Calls: `c` registers of arguments begin at `b`.
    /// `data` is the method.
    InvokeStatic,
    /// `data` is the method.
    InvokeDirect,
    /// `data` is the vtable index.
    InvokeVirtual,
    /// `data` is the interface's method.
    InvokeInterface,
    /// `data` is the `LinkedCall`.
    InvokeLinked,
    /// `Object.<init>`, whose only work is to register an object that has a finalizer.
    InitObject,
    // See `Polymorphic`.
    InvokeBasic, LinkToDirect, LinkToSelected,

    // `data` is the class; for an array, the array's.
    New,
    /// Of length `b`.
    NewArray,
    /// Of `c` lengths that begin at `b`.
    NewMultiArray,
    /// Of `b`; no result.
    CheckCast,
    /// Of `b`.
    InstanceOf,
    // Of `b`.
    MonitorEnter, MonitorExit,
}

impl Op {
    pub fn is_jump(self) -> bool {
        (Self::IfEq as u8..=Self::Loop as u8).contains(&(self as u8))
    }

    pub fn falls_through(self) -> bool {
        !matches!(self, Self::Goto | Self::Loop | Self::Switch | Self::Return | Self::Throw)
    }
}

/// One instruction. Linking changes `op` and `data` once, while other threads may be running it.
#[repr(C)]
pub(crate) struct Insn {
    op: AtomicU8,
    pub(super) a: u16,
    pub(super) b: u16,
    pub(super) c: u16,
    data: AtomicU64,
}

impl Insn {
    pub(super) fn new(op: Op, [a, b, c]: [u16; 3], data: u64) -> Self {
        Self { op: AtomicU8::new(op as u8), a, b, c, data: AtomicU64::new(data) }
    }

    /// The operation and its data. `Link` ignores its data, so a thread that sees the old `op` needs neither.
    #[inline(always)]
    pub(super) fn fetch(&self) -> (Op, u64) {
        // SAFETY: only `new` and `rewrite` store the byte, and both store an `Op`.
        let op = unsafe { std::mem::transmute::<u8, Op>(self.op.load(Acquire)) };
        (op, self.data.load(Relaxed))
    }

    pub(super) fn rewrite(&self, op: Op, data: u64) {
        self.data.store(data, Relaxed);
        self.op.store(op as u8, Release);
    }
}

/// What an instruction leaves in its register `a`.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Writes {
    Nothing,
    Primitive,
    Reference,
    /// Whatever `b` holds.
    Copy,
}

/// What is known of an instruction but not needed to run it.
#[derive(Clone, Copy)]
pub(super) struct Site {
    pub bci: u16,
    pub writes: Writes,
    /// Afterwards the registers from this one up hold nothing, but for the result.
    pub first_dead: u16,
}

/// A row of the exception table, in instruction indices.
pub(super) struct Handler {
    pub covers: Range<u32>,
    pub target: u32,
    /// The pool index of the class caught, or 0 for all.
    pub class: u16,
}

/// The jumps of a `tableswitch` or `lookupswitch`, as distances in instructions.
pub(super) struct Switch {
    /// By rising key.
    pub cases: Box<[(i32, i32)]>,
    pub default: i32,
}

impl Switch {
    #[inline]
    pub fn distance(&self, key: i32) -> i32 {
        // Where the keys have no gaps, a key's position is its difference from the first.
        let guess = self.cases.first().and_then(|first| self.cases.get(key.wrapping_sub(first.0) as u32 as usize));
        match guess {
            Some(&(found, distance)) if found == key => distance,
            _ => self.cases.binary_search_by_key(&key, |case| case.0).map_or(self.default, |index| self.cases[index].1),
        }
    }
}

/// A translated method.
pub(crate) struct Code {
    pub(super) insns: Box<[Insn]>,
    pub(super) sites: Box<[Site]>,
    pub(super) handlers: Box<[Handler]>,
    /// With the index of the instruction that points at each.
    pub(super) switches: Box<[(u32, Switch)]>,
    /// The first register of the operand stack, where a handler finds its exception.
    pub(super) stack_base: u16,
    pub(super) register_count: u16,
    pub(super) reference_maps: OnceLock<ReferenceMaps>,
}

impl Code {
    #[inline(always)]
    pub fn register_count(&self) -> usize {
        self.register_count.into()
    }

    /// The bytes that it takes, reference maps aside.
    pub(super) fn size(&self) -> usize {
        let switches: usize =
            self.switches.iter().map(|switch| size_of_val(switch) + size_of_val(&*switch.1.cases)).sum();
        size_of::<Self>()
            + size_of_val(&*self.insns)
            + size_of_val(&*self.sites)
            + size_of_val(&*self.handlers)
            + switches
    }

    pub(super) fn index_of(&self, pc: *const Insn) -> usize {
        (pc.addr() - self.insns.as_ptr().addr()) / size_of::<Insn>()
    }

    /// The index of the bytecode that the instruction at `pc` came from.
    pub fn bci_at(&self, pc: *const Insn) -> u16 {
        self.sites[self.index_of(pc)].bci
    }

    /// The registers of the objects that are locked at `pc`, innermost first. Compilers guard a synchronized block
    /// with a handler for everything that unlocks at once, or after it has put the exception away.
    pub fn lock_registers(&self, method: &Method, pc: *const Insn) -> Vec<usize> {
        let index = self.index_of(pc) as u32;
        let guards = self.handlers.iter().filter(|handler| handler.class == 0 && handler.covers.contains(&index));
        let unlock = |guard: &Handler| {
            let first = self.insns[guard.target as usize..].iter().find(|insn| !matches!(insn.fetch().0, Op::Move))?;
            matches!(first.fetch().0, Op::MonitorExit).then_some(usize::from(first.b))
        };
        let mut references = Vec::new();
        self.each_reference(method, pc, |register| references.push(register));
        guards.filter_map(unlock).filter(|&it| it < self.stack_base.into() && references.contains(&it)).collect()
    }

    /// Calls `visit` with each register that holds a reference just before the instruction at `pc`.
    pub fn each_reference(&self, method: &Method, pc: *const Insn, visit: impl FnMut(usize)) {
        self.reference_maps.get_or_init(|| ReferenceMaps::of(self, method)).each_reference(self.index_of(pc), visit);
    }
}
