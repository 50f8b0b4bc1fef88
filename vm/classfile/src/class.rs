//! The outline of a class file: its version, names and members (JVMS 4.1, 4.5, 4.6).

use crate::reader::Reader;
use crate::{Attributes, ConstantPool, FormatError, Name, Result, flags};

const MAGIC: u32 = 0xcafe_babe;

/// The version of the class file format.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version {
    /// 45 for Java 1.1, up to 69 for Java 25.
    pub major: u16,
    /// From major 56 on, 0 or [`Version::PREVIEW`].
    pub minor: u16,
}

impl Version {
    /// A major version is this much more than the number of its Java, from Java 5 on.
    pub const MAJOR_OF_JAVA_0: u16 = 44;
    /// The minor version of a class that uses preview features.
    pub const PREVIEW: u16 = 0xffff;

    /// Reads the version alone, since the rest of a file from a later Java may not parse.
    pub fn of(bytes: &[u8]) -> Result<Self> {
        Self::read(&mut Reader::new(bytes))
    }

    fn read(reader: &mut Reader<'_>) -> Result<Self> {
        match reader.u32()? {
            MAGIC => Ok(Self { minor: reader.u16()?, major: reader.u16()? }),
            magic => Err(FormatError::new(format!("Incompatible magic value {magic}"))),
        }
    }
}

/// A field or a method.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs, reason = "JVMS 4.5 and 4.6 define them")]
pub struct Member<'a> {
    pub flags: u16,
    pub name: Name<'a>,
    pub descriptor: Name<'a>,
    pub attributes: Attributes<'a>,
}

/// A parsed class file.
#[derive(Default)]
#[allow(missing_docs, reason = "JVMS 4.1 defines them")]
pub struct ClassFile<'a> {
    pub version: Version,
    pub pool: ConstantPool<'a>,
    pub flags: u16,
    /// The index of the Class entry that stands for this class.
    pub this_class: u16,
    pub name: Name<'a>,
    pub superclass: Option<Name<'a>>,
    pub interfaces: Vec<Name<'a>>,
    pub fields: Vec<Member<'a>>,
    pub methods: Vec<Member<'a>>,
    pub attributes: Attributes<'a>,
}

impl<'a> ClassFile<'a> {
    /// Parses `bytes`, checking that every part lies within them and that nothing is left over.
    pub fn parse(bytes: &'a [u8]) -> Result<Self> {
        let mut reader = Reader::new(bytes);
        let version = Version::read(&mut reader)?;
        let pool = ConstantPool::parse(bytes, &mut reader)?;
        let flags = reader.u16()?;
        let this_class = reader.u16()?;
        let name = pool.class_name(this_class)?;
        let superclass = match reader.u16()? {
            0 => None,
            index => Some(pool.class_name(index)?),
        };
        let interfaces = reader.list(|reader| pool.class_name(reader.u16()?))?;
        let member = |reader: &mut Reader<'a>| {
            Ok(Member {
                flags: reader.u16()?,
                name: pool.utf8(reader.u16()?)?,
                descriptor: pool.utf8(reader.u16()?)?,
                attributes: Attributes::parse(reader, &pool)?,
            })
        };
        let fields = reader.list(member)?;
        let methods = reader.list(member)?;
        let attributes = Attributes::parse(&mut reader, &pool)?;
        if !reader.is_at_end() {
            return Err(FormatError::new("Extra bytes at the end"));
        }
        Ok(Self { version, pool, flags, this_class, name, superclass, interfaces, fields, methods, attributes })
    }

    /// Whether it describes a module, and no class.
    pub fn is_module(&self) -> bool {
        self.version.major >= 53 && self.flags & flags::MODULE != 0
    }
}
