//! Entering a method: from Rust into Java, and from either into a builtin or foreign code.

use midden_classfile::BasicType;
use smallvec::SmallVec;

use super::{execute, translate};
use crate::class::Body;
use crate::thread::Frame;
use crate::{Handle, Method, Polymorphic, Result, Thread, Value, errors, vm};

impl Thread {
    /// Throws StackOverflowError if the machine stack is too deep for more VM code that may recurse.
    #[inline]
    pub(crate) fn check_machine_stack(&mut self) -> Result<()> {
        if self.stack.is_machine_stack_exhausted() { Err(self.throw_stack_overflow()) } else { Ok(()) }
    }

    /// Calls exactly this method. The receiver, if it has one, comes first. The caller has seen to the class's
    /// initialisation, and answers for the classes of the arguments.
    pub fn call(&mut self, method: &'static Method, arguments: &[Value]) -> Result<Value> {
        let mut types = method.argument_types();
        let fit = arguments.iter().all(|argument| types.next().is_some_and(|ty| argument.is_of(ty)));
        assert!(fit && types.next().is_none(), "{arguments:?} do not fit {method}");
        let fill = |thread: &Self, registers: *mut u64| {
            for ((index, _), argument) in method.argument_registers().zip(arguments) {
                // SAFETY: `call_with` has made room for the arguments.
                unsafe { registers.add(index).write(argument.to_bits(thread)) };
            }
        };
        // SAFETY: the arguments were checked against the descriptor. The result is fresh, since nothing can collect
        // once the callee has returned.
        unsafe {
            self.calls_from_rust.update(|calls| calls + 1);
            let result = self.call_with(method, fill);
            self.calls_from_rust.update(|calls| calls - 1);
            Ok(Value::from_bits(self, method.descriptor.result().basic(), result?))
        }
    }

    /// Calls exactly this method, and gives the bits of its result. Nothing can collect before `fill` has run.
    ///
    /// # Safety
    /// `fill` writes arguments that fit the method into the registers that it is given.
    #[inline]
    pub(crate) unsafe fn call_with(
        &mut self,
        method: &'static Method,
        fill: impl FnOnce(&Self, *mut u64),
    ) -> Result<u64> {
        self.check_machine_stack()?;
        let body = method.prepare(self)?;
        let (stack, registers) = (&self.state().stack, self.stack.free_registers());
        if !stack.has_room(registers, method.register_count()) {
            return Err(self.throw_stack_overflow());
        }
        fill(self, registers);
        // SAFETY: the registers are free and have room for the frame, and now hold its arguments.
        unsafe {
            let Body::Interpreted(code) = body else { return self.call_without_code(method, registers) };
            stack.push(Frame { method, pc: code.insns.as_ptr(), registers });
            execute::run(self)
        }
    }

    /// Calls the method that the first argument's class selects for `method`.
    pub fn call_virtual(&mut self, method: &'static Method, arguments: &[Value]) -> Result<Value> {
        let receiver = self.non_null(arguments[0].reference())?;
        let selected = receiver.class(self).select(self, method)?;
        self.call(selected, arguments)
    }

    /// Prepares a method, and runs it unless it turns out to be interpreted.
    ///
    /// # Safety
    /// Its arguments begin at `registers`, and the top frame has nothing live above them.
    #[inline(never)]
    pub(super) unsafe fn call_unless_interpreted(
        &mut self,
        method: &'static Method,
        registers: *mut u64,
    ) -> Result<Option<u64>> {
        match method.prepare(self)? {
            Body::Interpreted(_) => Ok(None),
            // SAFETY: the caller's promise, and it has just been prepared.
            _ => unsafe { self.call_without_code(method, registers) }.map(Some),
        }
    }

    /// Runs a builtin or native method in a frame of its own.
    ///
    /// # Safety
    /// The method has been [prepared](Method::prepare) and has no code. Its arguments begin at `registers`, and the
    /// top frame has nothing live above them.
    #[inline]
    unsafe fn call_without_code(&mut self, method: &'static Method, registers: *mut u64) -> Result<u64> {
        let stack = &self.state().stack;
        if !stack.has_room(registers, method.argument_slots().into()) {
            return Err(self.throw_stack_overflow());
        }
        // SAFETY: there is room; `prepare` checked that a builtin fits its method; the frame pushed is the one popped.
        unsafe {
            stack.push(Frame { method, pc: std::ptr::null(), registers });
            let result = self.scope(|thread| match method.body.get() {
                Some(Body::Builtin(builtin)) => builtin.run(thread, registers),
                Some(Body::Foreign(parameters)) => thread.call_foreign(method, parameters, registers),
                _ => unreachable!("it has been prepared, and has no code"),
            });
            stack.pop();
            result
        }
    }

    /// # Safety
    /// `registers` are those of the top frame, which is this method's.
    unsafe fn call_foreign(
        &mut self,
        method: &'static Method,
        parameters: &[(usize, BasicType)],
        registers: *mut u64,
    ) -> Result<u64> {
        self.check_machine_stack()?;
        // SAFETY: the registers hold the arguments, and those that are references are roots while the frame lasts.
        let argument = |&(index, ty): &(usize, BasicType)| unsafe {
            match ty {
                BasicType::Reference => Value::Reference(Handle::from_ptr(registers.add(index).cast())),
                _ => Value::from_bits(self, ty, *registers.add(index)),
            }
        };
        let mut arguments = SmallVec::<[Value; 8]>::from_elem(Value::Void, parameters.len());
        for (place, parameter) in arguments.iter_mut().zip(parameters) {
            *place = argument(parameter);
        }
        if !method.is_synchronized() {
            return vm().library.call_native(self, method, &arguments);
        }
        let lock = if method.is_static() { Some(method.holder.mirror(self)) } else { arguments[0].reference() };
        let lock = self.non_null(lock)?;
        let result = self.synchronized(lock, |thread| {
            let bits = vm().library.call_native(thread, method, &arguments)?;
            // SAFETY: the library's promise.
            Ok(unsafe { Value::from_bits(thread, method.descriptor.result().basic(), bits) })
        })?;
        Ok(result.to_bits(self))
    }
}

impl Method {
    /// Works out how the method runs, if this is its first call. It allows a collection only when it throws.
    #[inline]
    fn prepare(&'static self, thread: &mut Thread) -> Result<&'static Body> {
        match self.body.get() {
            Some(body) => Ok(body),
            None => self.make_body(thread).map(|body| self.body.get_or_init(|| body)),
        }
    }

    #[cold]
    fn make_body(&'static self, thread: &mut Thread) -> Result<Body> {
        if self.holder.loader.is_boot()
            && let Some(builtin) = vm().library.builtin(self)
        {
            assert!(builtin.fits(self), "the builtin for {self} has another signature");
            return Ok(Body::Builtin(Box::new(builtin)));
        }
        match self.polymorphic() {
            Some(Polymorphic::Generic) => {
                let message = format!("{}.{} cannot be invoked reflectively", self.holder.java_name(), self.name);
                return Err(
                    thread.throw(errors::UNSUPPORTED_OPERATION, message.trim_start_matches("java.lang.invoke."))
                );
            }
            Some(kind) if kind != Polymorphic::LinkToNative => {
                return Ok(Body::Interpreted(Box::new(translate::forwarder(self, kind))));
            }
            _ if self.is_native() => return Ok(Body::Foreign(self.argument_registers().collect())),
            _ => {}
        }
        let bytecode = match thread.well_formed(self.bytecode())? {
            Some(bytecode) if !self.is_abstract() => bytecode,
            _ => {
                let message = format!("Missing implementation of resolved method '{self}'");
                return Err(thread.throw(errors::ABSTRACT_METHOD, message));
            }
        };
        // Initialisation links a class, and precedes its instances and static calls. Engines rely on verified code,
        // so a path around that must fail here.
        if self.holder.awaits_verification() {
            return Err(thread.throw(errors::INTERNAL, format_args!("'{self}' is called before its class is linked")));
        }
        match translate::translate(self, &bytecode) {
            Ok(code) => {
                self.holder.charge_for(code.size());
                Ok(Body::Interpreted(Box::new(code)))
            }
            Err(fault) => Err(thread.throw(errors::VERIFY, format_args!("{fault} in method '{self}'"))),
        }
    }
}
