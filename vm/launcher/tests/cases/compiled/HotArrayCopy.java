// System.arraycopy in hot code: every element type, overlapping both ways, each failure, and the barrier.
// flags: -XX:-OmitStackTraceInFastThrow -Xmn2m
import java.util.*;

public class HotArrayCopy {
    static final int CALLS = 20_000, LENGTH = 24;
    static final boolean[] BOOLEANS = new boolean[LENGTH];
    static final byte[] BYTES = new byte[LENGTH];
    static final char[] CHARS = new char[LENGTH];
    static final short[] SHORTS = new short[LENGTH];
    static final int[] INTS = new int[LENGTH];
    static final float[] FLOATS = new float[LENGTH];
    static final long[] LONGS = new long[LENGTH];
    static final double[] DOUBLES = new double[LENGTH];
    static final String[] STRINGS = new String[LENGTH];
    static Object garbage;

    static {
        for (int i = 0; i < LENGTH; i++) {
            BOOLEANS[i] = i % 3 == 0;
            BYTES[i] = (byte) (i * 7);
            CHARS[i] = (char) (i * 999);
            SHORTS[i] = (short) (i * 999);
            INTS[i] = i * 0x10001;
            FLOATS[i] = i + 0.5f;
            LONGS[i] = i * 0x100000001L;
            DOUBLES[i] = i - 0.25;
            STRINGS[i] = Integer.toString(i);
        }
    }

    interface Copy { int run(int from, int to, int count); }

    static int booleans(int from, int to, int count) {
        boolean[] a = BOOLEANS.clone();
        System.arraycopy(a, from, a, to, count);
        return Arrays.hashCode(a);
    }

    static int bytes(int from, int to, int count) {
        byte[] a = BYTES.clone();
        System.arraycopy(a, from, a, to, count);
        return Arrays.hashCode(a);
    }

    static int chars(int from, int to, int count) {
        char[] a = CHARS.clone();
        System.arraycopy(a, from, a, to, count);
        return Arrays.hashCode(a);
    }

    static int shorts(int from, int to, int count) {
        short[] a = SHORTS.clone();
        System.arraycopy(a, from, a, to, count);
        return Arrays.hashCode(a);
    }

    static int ints(int from, int to, int count) {
        int[] a = INTS.clone();
        System.arraycopy(a, from, a, to, count);
        return Arrays.hashCode(a);
    }

    static int floats(int from, int to, int count) {
        float[] a = FLOATS.clone();
        System.arraycopy(a, from, a, to, count);
        return Arrays.hashCode(a);
    }

    static int longs(int from, int to, int count) {
        long[] a = LONGS.clone();
        System.arraycopy(a, from, a, to, count);
        return Arrays.hashCode(a);
    }

    static int doubles(int from, int to, int count) {
        double[] a = DOUBLES.clone();
        System.arraycopy(a, from, a, to, count);
        return Arrays.hashCode(a);
    }

    static int strings(int from, int to, int count) {
        String[] a = STRINGS.clone();
        System.arraycopy(a, from, a, to, count);
        return Arrays.hashCode(a);
    }

    static void everyRange(String name, Copy copy) {
        long digest = 0;
        for (int i = 0; i < CALLS; i++) {
            int count = i % (LENGTH + 1), places = LENGTH - count + 1, choice = i / (LENGTH + 1);
            digest = digest * 31 + copy.run(choice % places, choice / places % places, count);
        }
        System.out.println(name + " " + digest);
    }

    static void untyped(Object source, int from, Object target, int to, int count) {
        System.arraycopy(source, from, target, to, count);
    }

    static void typed(int[] source, int from, int[] target, int to, int count) {
        System.arraycopy(source, from, target, to, count);
    }

    static void references(Object[] source, Object[] target, int count) {
        System.arraycopy(source, 0, target, 0, count);
    }

    static void attempt(String name, Runnable copy) {
        Set<String> outcomes = new LinkedHashSet<>();
        for (int i = 0; i < 2000; i++) {
            untyped(INTS, 0, new int[4], 1, 2);
            typed(INTS, 0, new int[4], 1, 2);
            references(STRINGS, new String[4], 2);
            try {
                if (i % 100 == 0) copy.run();
            } catch (RuntimeException e) {
                outcomes.add(e.toString());
            }
        }
        System.out.println(name + " " + outcomes);
    }

    /** Loads and stores around a copy stay on their sides of it. */
    static int ordered(int[] a, int[] b, int i) {
        a[0] = i;
        int before = b[1];
        System.arraycopy(a, 0, b, 1, 2);
        a[0] = -1;
        return before * 3 + b[1];
    }

    /** The target is old and spans many cards, and nothing else keeps what is copied into it. */
    static long youngIntoOld(Object[] old, int i) {
        int at = i * 127 % (old.length - 2);
        long previous = old[at] instanceof int[] box ? box[0] : 0;
        System.arraycopy(new Object[] {new int[] {i}, null, new int[] {-i}}, 0, old, at, 3);
        garbage = new byte[500];
        return previous;
    }

    public static void main(String[] args) {
        everyRange("boolean", HotArrayCopy::booleans);
        everyRange("byte", HotArrayCopy::bytes);
        everyRange("char", HotArrayCopy::chars);
        everyRange("short", HotArrayCopy::shorts);
        everyRange("int", HotArrayCopy::ints);
        everyRange("float", HotArrayCopy::floats);
        everyRange("long", HotArrayCopy::longs);
        everyRange("double", HotArrayCopy::doubles);
        everyRange("String", HotArrayCopy::strings);

        Object[] old = new Object[5000];
        System.gc();
        long order = 0, barrier = 0;
        int[] a = new int[4], b = new int[4];
        for (int i = 0; i < 2 * CALLS; i++) {
            order = order * 31 + ordered(a, i < CALLS ? b : a, i);
            barrier = barrier * 31 + youngIntoOld(old, i);
            untyped(INTS, 0, a, 2, 2);
            typed(INTS, 0, a, 2, 2);
            references(STRINGS, new String[4], 2);
        }
        System.out.println("ordered " + order + ", young into old " + barrier);

        int[] target = new int[4];
        attempt("empty at the end", () -> typed(INTS, LENGTH, target, 4, 0));
        attempt("empty past the end", () -> typed(INTS, LENGTH + 1, target, 0, 0));
        attempt("negative source", () -> typed(INTS, -1, target, 0, 1));
        attempt("negative target", () -> typed(INTS, 0, target, -1, 1));
        attempt("negative count", () -> typed(INTS, 2, target, 2, -1));
        attempt("too long", () -> typed(INTS, 1, target, 1, 4));
        attempt("overflowing", () -> typed(INTS, 1, target, 1, Integer.MAX_VALUE));
        attempt("null source", () -> typed(null, 0, target, 0, 0));
        attempt("null target", () -> untyped(INTS, 0, null, 0, 0));
        attempt("no array", () -> untyped("text", 0, target, 0, 0));
        attempt("same width", () -> untyped(FLOATS, 0, target, 0, 1));
        attempt("references into values", () -> untyped(STRINGS, 0, target, 0, 1));
        System.out.println("untouched " + Arrays.toString(target));

        String[] partial = {"a", "b", "c", "d"};
        attempt("widening", () -> references(partial, new Object[4], 4));
        attempt("narrowing", () -> references(new Object[] {"x", null, 3, "z"}, partial, 4));
        System.out.println("copied up to the misfit " + Arrays.toString(partial));
    }
}
