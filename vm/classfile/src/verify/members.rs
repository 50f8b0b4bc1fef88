//! The instructions that name a field or a method (JVMS 4.10.1.8, 4.10.1.9).

use super::method::Pass;
use super::types::Type;
use super::{Result, reject, require};
use crate::bytecode::Invocation;
use crate::{BasicType, Constant, MemberRef, MethodDescriptor};

impl<'a> Pass<'_, '_, 'a> {
    fn wrong_constant<T>(&self, index: u16) -> Result<T> {
        reject(format!("Illegal type at constant pool entry {index} in class {}", self.types.file.name.dotted()))
    }

    /// A Field entry, its class and its type.
    fn field(&mut self, index: u16) -> Result<(MemberRef<'a>, Type, Type)> {
        let pool = &self.types.file.pool;
        let Ok(Constant::Field { class, .. }) = pool.get(index) else { return self.wrong_constant(index) };
        let (field, class) = (pool.member(index)?, self.types.class_at(class)?);
        require(class.dimensions() == 0, "Expecting reference to class")?;
        Ok((field, class, self.types.field_type(field.descriptor)?))
    }

    pub fn get_static(&mut self, index: u16) -> Result<()> {
        let (.., ty) = self.field(index)?;
        self.frame.push(ty)
    }

    pub fn put_static(&mut self, index: u16) -> Result<()> {
        let (.., ty) = self.field(index)?;
        self.pop(ty).map(drop)
    }

    pub fn get_field(&mut self, index: u16) -> Result<()> {
        let (field, class, ty) = self.field(index)?;
        let object = self.pop(class)?;
        self.check_protected(class, field, object, "Bad access to protected data")?;
        self.frame.push(ty)
    }

    pub fn put_field(&mut self, index: u16) -> Result<()> {
        let (field, class, ty) = self.field(index)?;
        self.pop(ty)?;
        // A constructor may set its own class's fields before it calls the superclass's.
        if self.frame.stack.last() == Some(&Type::UninitializedThis)
            && class == self.types.this
            && self.declares(field)?
        {
            return self.frame.pop().map(drop);
        }
        let object = self.pop(class)?;
        self.check_protected(class, field, object, "Bad access to protected data")
    }

    fn declares(&self, field: MemberRef<'a>) -> Result<bool> {
        let fields = &self.types.file.fields;
        self.types.budget.spend(fields.len() * (1 + field.name.0.len() / 64))?;
        Ok(fields.iter().any(|it| it.name == field.name && it.descriptor == field.descriptor))
    }

    /// A protected member from another package may be used only on this class's own instances.
    fn check_protected(&mut self, class: Type, member: MemberRef<'a>, object: Type, message: &str) -> Result<()> {
        let this = self.types.this;
        if class == this || object == this {
            return Ok(());
        }
        let Some(name) = self.types.name(class) else { return Ok(()) };
        self.types.budget.spend(member.name.0.len())?;
        if !self.types.hierarchy.is_protected_elsewhere(name, member)? {
            return Ok(());
        }
        if class == Type::OBJECT && member.name == "clone" && object.dimensions() > 0 {
            return Ok(());
        }
        // An Object may stand for any interface, but that must not open Object's own protected methods to one.
        require(object != Type::OBJECT, message)?;
        self.expect(object, this, message)
    }

    pub fn invoke(&mut self, invocation: Invocation, index: u16) -> Result<()> {
        use Invocation::*;
        let file = self.types.file;
        match (invocation, file.pool.get(index)?) {
            (Virtual | Special | Static, Constant::Method { .. })
            | (Interface, Constant::InterfaceMethod { .. })
            | (Dynamic, Constant::InvokeDynamic { .. }) => {}
            (Special | Static, Constant::InterfaceMethod { .. }) if file.version.major >= 52 => {}
            _ => return self.wrong_constant(index),
        }
        let (name, descriptor) = file.pool.name_and_type(index)?;
        require(
            !name.starts_with("<") || invocation == Special && name == "<init>",
            "Illegal call to internal method",
        )?;
        self.types.budget.spend(descriptor.0.len())?;
        let Some(descriptor) = MethodDescriptor::parse(descriptor) else { return reject("Illegal descriptor") };
        self.check_trailing_operands(invocation, descriptor)?;

        let parameters: Vec<_> = descriptor.parameters().collect();
        for parameter in parameters.into_iter().rev() {
            let expected = self.types.described_by(parameter)?;
            self.pop(expected)?;
        }
        if invocation.has_receiver() {
            self.pop_receiver(invocation, file.pool.member(index)?)?;
        }
        if descriptor.result().basic() == BasicType::Void {
            return Ok(());
        }
        let result = self.types.described_by(descriptor.result())?;
        self.frame.push(result)
    }

    /// Two of the instructions end in bytes that say nothing new, and that the decoder skips.
    fn check_trailing_operands(&self, invocation: Invocation, descriptor: MethodDescriptor<'a>) -> Result<()> {
        match (invocation, &self.code.bytes[usize::from(self.bci) + 3..]) {
            (Invocation::Interface, &[count, zero, ..]) => {
                let agrees = u16::from(count) == descriptor.parameter_slots() + 1;
                require(agrees, "Inconsistent args count operand in invokeinterface")?;
                require(zero == 0, "Fourth operand byte of invokeinterface must be zero")
            }
            (Invocation::Dynamic, bytes) => {
                require(bytes.starts_with(&[0, 0]), "Third and fourth operand bytes of invokedynamic must be zero")
            }
            _ => Ok(()),
        }
    }

    fn pop_receiver(&mut self, invocation: Invocation, method: MemberRef<'a>) -> Result<()> {
        let class = self.types.class_at(method.class)?;
        match invocation {
            Invocation::Special if method.name == "<init>" => self.construct(class, method),
            Invocation::Special => {
                self.check_special_class(class, method)?;
                self.pop(self.types.this).map(drop)
            }
            Invocation::Virtual => {
                let object = self.pop(class)?;
                self.check_protected(class, method, object, "Bad access to protected data in invokevirtual")
            }
            _ => self.pop(class).map(drop),
        }
    }

    /// `invokespecial` may name this class, a superclass or a direct superinterface.
    fn check_special_class(&mut self, class: Type, method: MemberRef<'a>) -> Result<()> {
        let (file, this) = (self.types.file, self.types.this);
        self.types.budget.spend(file.interfaces.len())?;
        let is_direct = |name| file.superclass == Some(name) || file.interfaces.contains(&name);
        if class == this || self.types.name(class).is_some_and(is_direct) {
            return Ok(());
        }
        self.expect(this, class, "Bad invokespecial instruction: current class isn't assignable to reference class.")?;
        require(
            !method.in_interface,
            "Bad invokespecial instruction: interface method reference is in an indirect superinterface.",
        )
    }

    fn construct(&mut self, class: Type, constructor: MemberRef<'a>) -> Result<()> {
        let object = self.frame.pop()?;
        let initialized = match object {
            Type::UninitializedThis => {
                let is_superclass = self.types.name(class).is_some_and(|name| self.types.file.superclass == Some(name));
                require(class == self.types.this || is_superclass, "Bad <init> method call")?;
                self.types.this
            }
            Type::Uninitialized(bci) => {
                let made = self.starts.class_made_at(bci).map(|index| self.types.class_at(index)).transpose()?;
                require(made == Some(class), "Call to wrong <init> method")?;
                self.check_protected(class, constructor, class, "Bad access to protected <init> method")?;
                class
            }
            _ => return reject("Bad operand type when invoking <init>"),
        };
        self.types.budget.spend(self.frame.size())?;
        self.frame.replace(object, initialized);
        // A constructor that throws leaves its object half made. A handler has to accept it both as it was before
        // and as it is now, so it cannot use it at all.
        self.check_handlers()?;
        self.frame.is_this_uninitialized &= object != Type::UninitializedThis;
        Ok(())
    }
}
