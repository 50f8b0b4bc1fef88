//! Constants: those at which arithmetic changes its behaviour, and those that a compiler treats specially.

use super::Generator;
use super::types::Type;

const INTS: &str = "0 1 -1 2 -2 3 7 8 10 -16 31 32 33 63 64 127 128 -128 255 256 32767 -32768 65535 65536 1000003 \
                    0x1000001 0x40000000 0x7ffffffe 0x7fffffff 0x80000000 0x80000001";
const LONGS: &str = "0L 1L -1L 2L -3L 7L 32L 63L 64L -1024L 1000000007L 0x7fffffffL 0x80000000L -0x80000000L \
                     0xffffffffL 0x100000000L 0x20000000000001L 0x4000004000000001L Long.MAX_VALUE Long.MIN_VALUE";
const FLOATS: &str = "0f -0f 1f -1f 2f 0.5f -1.5f 0.1f 3f 0x1p24f 0x1p31f -0x1p31f 0x1p63f Float.NaN Float.MIN_VALUE \
                      Float.MAX_VALUE Float.POSITIVE_INFINITY Float.NEGATIVE_INFINITY";
const DOUBLES: &str = "0d -0d 1d -1d 2d 0.5 -2.5 0.1 3d 2147483647.5 -2147483648.5 0x1p53 0x1p63 -0x1p63 1e39 \
                       Double.NaN Double.MIN_VALUE Double.MAX_VALUE Double.POSITIVE_INFINITY Double.NEGATIVE_INFINITY";

impl Generator {
    /// A reference type has no constant but null, so it gets its static field.
    pub(super) fn literal(&mut self, ty: Type) -> String {
        let words = match ty {
            Type::Boolean => "true false",
            Type::Byte | Type::Short | Type::Char => return format!("(({ty}) {})", self.literal(Type::Int)),
            Type::Int => INTS,
            Type::Long => LONGS,
            Type::Float => FLOATS,
            Type::Double => DOUBLES,
            _ => return format!("State.{}Static", ty.stem()),
        };
        let word = self.pick(&words.split_whitespace().collect::<Vec<_>>());
        if word.starts_with('-') { format!("({word})") } else { word.to_owned() }
    }
}
