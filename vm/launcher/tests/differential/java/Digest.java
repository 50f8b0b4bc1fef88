/** Turns values into numbers that are the same on every VM: all NaNs are one, and no identity hash is used. */
class Digest {
    static long total;

    static void add(long value) {
        // The rotation keeps two wrong sign bits from cancelling.
        total = Long.rotateLeft(total, 7) * 31 + value;
    }

    static long of(boolean value) { return value ? 1 : 2; }
    static long of(long value) { return value; }
    static long of(float value) { return Float.floatToIntBits(value); }

    static long of(double value) {
        long bits = Double.doubleToLongBits(value);
        return bits ^ bits >>> 32;
    }

    static long of(Object value) {
        if (value == null) return -1;
        long type = value.getClass().getName().hashCode();
        if (value instanceof Node node) return type + node.intField + node.longField;
        if (value.getClass().isArray()) return type + java.lang.reflect.Array.getLength(value);
        return value instanceof Shape ? type : type + value.hashCode();
    }

    /** The class, the message, and the line of each frame that is not the library's. */
    static long ofThrown(RuntimeException thrown) {
        // A failed cast names the class loader, with its identity hash.
        String text = thrown.toString();
        long h = (text.indexOf('@') < 0 ? text : text.substring(0, text.indexOf('@'))).hashCode();
        for (StackTraceElement frame : thrown.getStackTrace()) {
            if (frame.getModuleName() == null) h = h * 31 + frame.getLineNumber();
        }
        return h;
    }
}
