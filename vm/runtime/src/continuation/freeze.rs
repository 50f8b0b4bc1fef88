//! Moving a continuation's frames into its chunk. A *plan* does all that can fail or collect, so that the freeze itself
//! is a copy.

use midden_classfile::BasicType;
use midden_gc::Slot;

use super::Mount;
use super::chunk::{self, Place, References, TAIL, TRAILER_WORDS, Top, copy_image, fields};
use crate::compiled::CompiledFrame;
use crate::escape::escape;
use crate::known::{KnownClass, OBJECT};
use crate::{Class, Handle, Object, Result, Thread, vm};

static STACK_CHUNK: KnownClass = KnownClass::new("jdk/internal/vm/StackChunk");

/// Why a continuation cannot leave its carrier. The numbers are the library's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pinned {
    /// The library has pinned it.
    CriticalSection = 2,
    /// It has a frame of C or of the VM's own.
    Native = 3,
    /// It holds a monitor that it cannot take along.
    Monitor = 4,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Cause {
    /// The top record is `doYield`'s, which is left out.
    Yield,
    Monitor,
}

/// A frame on the carrier's stacks.
pub(crate) struct Piece {
    place: Place,
    image: *const u64,
    size: Top,
    /// If it is compiled: the frame, and the object that keeps its code.
    compiled: Option<(CompiledFrame, Handle)>,
}

pub(super) struct Plan {
    mount: &'static Mount,
    pub chunk: Handle,
    /// Innermost first.
    pieces: Vec<Piece>,
    /// An array of the objects whose monitors it holds.
    held: Option<Handle>,
}

impl Thread {
    /// Why the innermost continuation could not yield now, if it could not.
    pub fn continuation_pin(&mut self) -> Option<Pinned> {
        let mount = self.state().mounts().next()?;
        self.scope(|thread| thread.check_pins(mount).err())
    }

    /// Gives the objects whose monitors the continuation holds.
    #[inline]
    fn check_pins(&self, mount: &Mount) -> std::result::Result<Vec<Handle>, Pinned> {
        if mount.pins.get() != 0 {
            return Err(Pinned::CriticalSection);
        }
        if self.calls_from_rust.get() != mount.calls_from_rust {
            return Err(Pinned::Native);
        }
        match self.linkage.held_monitors.get().wrapping_sub(mount.held_monitors) {
            0 => Ok(Vec::new()),
            _ if !mount.is_virtual || vm().library.unmounting().is_none() || mount.held_monitors != 0 => {
                Err(Pinned::Monitor)
            }
            count => self.find_held_monitors(mount, count as usize).ok_or(Pinned::Monitor),
        }
    }

    /// Makes room in the innermost continuation's chunk for all its frames.
    #[inline(always)]
    pub(super) fn plan_freeze(&mut self, cause: Cause) -> Result<std::result::Result<Plan, Pinned>> {
        let Some(mount) = self.state().mounts().next() else { return Ok(Err(Pinned::Native)) };
        let held = match self.check_pins(mount) {
            Ok(held) if held.is_empty() => None,
            Ok(held) => Some(self.new_object_array(OBJECT.get(), held, |_, object| Ok(Some(object)))?),
            Err(pinned) => return Ok(Err(pinned)),
        };
        let mut pieces = self.spare_pieces.take();
        self.find_pieces(mount, cause, &mut pieces)?;
        let mut needed = mount.top.get();
        for piece in &pieces {
            needed.words += piece.size.words + TRAILER_WORDS;
            needed.references += piece.size.references;
        }
        let chunk = self.make_room(mount, needed)?;
        Ok(Ok(Plan { mount, chunk, pieces, held }))
    }

    #[inline]
    fn find_pieces(&mut self, mount: &Mount, cause: Cause, pieces: &mut Vec<Piece>) -> Result<()> {
        let state = self.state();
        let mut anchors = state.linkage.anchors().peekable();
        let mut callee_registers = usize::MAX as *mut u64;
        let records = state.stack.frames().iter().take_while(|&record| !std::ptr::eq(record, mount.record));
        for (depth, record) in records.enumerate() {
            while let Some(anchor) = anchors.next_if(|anchor| anchor.records == record) {
                // A frame that has deoptimised would only pass on the interpreter's result.
                for frame in anchor.frames().filter(|frame| frame.innermost().is_some()) {
                    let (image, words) = frame.image();
                    let size = Top { words, references: frame.roots().len() + 1 + frame.unloadable_classes().count() };
                    let compiled = Some((frame, frame.keeper(self)?));
                    pieces.push(Piece { place: Place::Compiled(*frame), image, size, compiled });
                }
            }
            if !record.is_handed_over() && (depth > 0 || cause != Cause::Yield) {
                // From the callee's first register up, they are the callee's.
                let own = (callee_registers.addr() - record.registers.addr()) / size_of::<u64>();
                let (words, index) = match record.method.code() {
                    Some(code) => (code.register_count().min(own), code.index_of(record.pc) as u32),
                    None => (0, 0),
                };
                let mut size = Top { words, references: record.method.holder.is_unloadable().into() };
                chunk::each_reference(record.method, index, words, |_| size.references += 1);
                let place = Place::Interpreted(record.method, index);
                pieces.push(Piece { place, image: record.registers, size, compiled: None });
            }
            callee_registers = record.registers;
        }
        Ok(())
    }

    /// Gives the chunk, with arrays of at least these lengths. They begin with no slack, since most threads are parked
    /// once, and grow by half.
    fn make_room(&mut self, mount: &Mount, needed: Top) -> Result<Handle> {
        let (frozen, used) = (mount.frozen(), mount.top.get());
        let has_room =
            |root: Slot, needed: usize| self.object_in(root).is_some_and(|it| it.raw().length() as usize >= needed);
        let chunk = match TAIL.get(self, mount.continuation) {
            Some(chunk) if has_room(frozen.words, needed.words) && has_room(frozen.references, needed.references) => {
                return Ok(chunk);
            }
            Some(chunk) => chunk,
            None => STACK_CHUNK.load(self).and_then(|class| self.allocate(class))?,
        };
        let arrays = [
            (&fields::WORDS, frozen.words, Class::primitive(BasicType::Long), used.words, needed.words),
            (&fields::REFERENCES, frozen.references, OBJECT.get(), used.references, needed.references),
        ];
        for (field, root, element, used, needed) in arrays {
            let length = self.object_in(root).map(Object::length);
            if length.is_some_and(|length| length >= needed) {
                continue;
            }
            let length = needed.max(length.unwrap_or(0) * 3 / 2);
            let array = self.allocate_array(element, length.try_into().unwrap_or(i32::MAX))?;
            if let Some(old) = self.object_in(root).map(Object::handle) {
                self.copy_array(old, 0, array, 0, used as i32)?;
            }
            field.set(self, chunk, Some(array));
            root.store(Some(array.get(self).raw()));
        }
        if TAIL.follow(mount.continuation.get(self)).is_none() {
            TAIL.set(self, mount.continuation, Some(chunk));
        }
        Ok(chunk)
    }

    /// Carries out a plan, and returns from the call that entered the continuation. No Java has run since it was made.
    #[inline(always)]
    pub(super) fn freeze(&mut self, plan: Plan) -> ! {
        let Plan { mount, chunk, mut pieces, held } = plan;
        let frozen = mount.frozen();
        let references = References::of(self, frozen);
        let mut top = frozen.top;
        for &Piece { place, image, size, compiled } in pieces.iter().rev() {
            // SAFETY: the image is that many words of a frame that is still on the stack, and the plan has made room.
            unsafe {
                let copy = frozen.word(top.words);
                copy_image(image, copy, size.words);
                copy.add(size.words).cast::<[u64; TRAILER_WORDS]>().write(place.trailer(size));
            }
            top.words += size.words + TRAILER_WORDS;

            let mut push = |object: Option<Object<'_>>| {
                references.put(top.references, object);
                top.references += 1;
            };
            if let Some((frame, keeper)) = compiled {
                for &offset in frame.roots() {
                    push(self.object_in(frame.slot(offset)));
                }
                for class in frame.unloadable_classes() {
                    push(Some(class.mirror_object(self)));
                }
                push(Some(keeper.get(self)));
            } else if let Place::Interpreted(method, index) = place {
                chunk::each_reference(method, index, size.words, |register| {
                    // SAFETY: the map says that the register holds a reference, and it is a root.
                    push(self.object_in(unsafe { Slot::from_ptr(image.add(register).cast_mut().cast()) }));
                });
                if method.holder.is_unloadable() {
                    push(Some(method.holder.mirror_object(self)));
                }
            }
        }
        pieces.clear();
        self.spare_pieces.set(pieces);
        top.store_in(self, chunk);
        self.take_monitors_along(chunk, held);
        // SAFETY: the mount is this thread's innermost, and the plan has checked CONT3. Its own vector has been put away.
        unsafe { escape(mount.escape_point.get()) }
    }
}
