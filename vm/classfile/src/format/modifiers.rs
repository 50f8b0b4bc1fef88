//! Which access flags go together (JVMS 4.1, 4.5, 4.6). Each rule applies from the version at which HotSpot
//! begins to enforce it, because old compilers broke some.

use super::Checker;
use crate::flags::*;
use crate::{Member, Result};

fn has_one_visibility_at_most(flags: u16) -> bool {
    (flags & (PUBLIC | PROTECTED | PRIVATE)).count_ones() <= 1
}

impl Checker<'_, '_> {
    /// `flags` in class files of version `major` or later, and none in older ones.
    fn since(&self, major: u16, flags: u16) -> u16 {
        if self.major >= major { flags } else { 0 }
    }

    pub(super) fn class_modifiers(&self, flags: u16) -> Result<()> {
        let any = |mask: u16| flags & mask != 0;
        let is_legal = if any(INTERFACE) {
            (any(ABSTRACT) || self.major < 50) && !any(FINAL | self.since(49, SUPER | ENUM))
        } else {
            !(any(self.since(49, ANNOTATION)) || any(ABSTRACT) && any(FINAL))
        };
        require!(is_legal && !any(self.since(53, MODULE)), "Illegal class modifiers 0x{flags:X}");
        Ok(())
    }

    pub(super) fn field_modifiers(&self, flags: u16) -> Result<()> {
        let all = |mask: u16| flags & mask == mask;
        let is_legal = if self.is_interface() {
            all(PUBLIC | STATIC | FINAL) && flags & (VOLATILE | TRANSIENT | self.since(49, ENUM)) == 0
        } else {
            !all(FINAL | VOLATILE)
        };
        require!(is_legal && has_one_visibility_at_most(flags), "Illegal field modifiers 0x{flags:X}");
        Ok(())
    }

    /// Checks a method's flags, and returns those that count.
    pub(super) fn method_modifiers(&self, &Member { name, flags, .. }: &Member<'_>) -> Result<u16> {
        let any = |mask: u16| flags & mask != 0;
        if name == "<clinit>" {
            require!(any(STATIC) || self.major < 51, "Method <clinit> is not static");
            return Ok(STATIC);
        }
        let mut forbidden = 0;
        if any(ABSTRACT) {
            let strict = if self.major < 61 { STRICT } else { 0 };
            forbidden |= PRIVATE | STATIC | FINAL | NATIVE | self.since(49, SYNCHRONIZED | strict);
        }
        if name == "<init>" {
            require!(!self.is_interface(), "Interface cannot have a method named <init>");
            forbidden |= STATIC | FINAL | SYNCHRONIZED | NATIVE | ABSTRACT | self.since(49, BRIDGE);
        }
        let fits_holder = match self.major {
            _ if !self.is_interface() => true,
            52.. => any(PUBLIC | PRIVATE) && !any(FINAL | NATIVE | SYNCHRONIZED),
            _ => any(PUBLIC) && any(ABSTRACT),
        };
        let is_legal = fits_holder && !any(forbidden) && has_one_visibility_at_most(flags);
        require!(is_legal, "Method {name} has illegal modifiers 0x{flags:X}");
        Ok(flags)
    }
}
