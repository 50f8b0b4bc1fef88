import java.util.ArrayList;
import java.util.List;

/**
 * Arguments and initial values, which grow wilder so that compiled code meets what its profile never saw.
 *
 * <p>Round 0 has small numbers and one class. Round 1 adds a second class and negative numbers. Round 2 adds edge
 * values and classes that were not loaded before. Round 3 adds nulls and short arrays.
 */
class Inputs {
    static final int[] INTS = {
        0, -1, 31, 32, 33, 64, 127, 128, -129, 255, 32768, 65535, 0x1000001, 0x40000000,
        Integer.MAX_VALUE - 1, Integer.MAX_VALUE, Integer.MIN_VALUE, Integer.MIN_VALUE + 1,
    };
    static final long[] LONGS = {
        0, -1, 63, 64, 0x7fffffffL, 0x80000000L, -0x80000001L, 0xffffffffL, 1L << 32, (1L << 53) + 1,
        0x4000004000000001L, Long.MAX_VALUE, Long.MIN_VALUE, Long.MIN_VALUE + 1,
    };
    static final double[] DOUBLES = {
        0.0, -0.0, 0.5, -0.5, 2.5, 0.49999999999999994, 2147483647.5, -2147483648.5, 0x1p31, 0x1p63, -0x1p63, 1e39,
        Float.MIN_VALUE, Float.MAX_VALUE, Double.MIN_VALUE, Double.MAX_VALUE, Double.NaN, Double.NaN,
        Double.POSITIVE_INFINITY, Double.NEGATIVE_INFINITY,
    };

    /** Few, so that two references are often to one object. */
    static final List<Node> nodes = new ArrayList<>();
    static final List<Object> strangers = new ArrayList<>();
    static Shape square;
    static int round;
    static long state;

    static void beginRound(int number) throws ReflectiveOperationException {
        round = number;
        switch (round) {
            case 0 -> nodes.addAll(List.of(new Node(), new Node()));
            case 1 -> nodes.add(new Twig());
            case 2 -> {
                nodes.addAll(List.of((Node) load("LateNode"), (Node) load("LateTwig"), (Node) load("DeepNode")));
                square = (Shape) load("Square");
                strangers.addAll(List.of("text", 1000, 2.5, square, new Twig[1], new Shape[1], new long[2][0]));
            }
            default -> { }
        }
    }

    /** By name, or the verifier would load the class early. */
    static Object load(String name) throws ReflectiveOperationException {
        return Class.forName(name).getDeclaredConstructor().newInstance();
    }

    static void seed(int method) {
        state = (method * 4L + round + 1) * 0x9e3779b97f4a7c15L;
    }

    static long bits() {
        state = state * 6364136223846793005L + 1442695040888963407L;
        return state ^ state >>> 32;
    }

    static int below(int bound) { return (int) (bits() >>> 33) % bound; }
    static boolean edge() { return round >= 2 && below(2) == 0; }
    static boolean missing() { return round >= 3 && below(24) == 0; }

    static boolean booleanValue() { return below(2) == 0; }
    static byte byteValue() { return (byte) intValue(); }
    static short shortValue() { return (short) intValue(); }
    static char charValue() { return (char) intValue(); }
    static float floatValue() { return (float) doubleValue(); }

    static int intValue() {
        if (edge()) return below(4) == 0 ? (int) bits() : INTS[below(INTS.length)];
        return round == 0 ? 1 + below(15) : below(41) - 20;
    }

    static long longValue() {
        if (edge()) return below(4) == 0 ? bits() : LONGS[below(LONGS.length)];
        return intValue();
    }

    static double doubleValue() { return edge() ? DOUBLES[below(DOUBLES.length)] : intValue() / 3.0; }

    static Node nodeValue() { return missing() ? null : nodes.get(below(nodes.size())); }
    static Shape shapeValue() { return edge() && below(3) == 0 ? square : nodeValue(); }
    static Object objectValue() { return edge() ? strangers.get(below(strangers.size())) : nodeValue(); }

    static <T> T fromPool(T[] pool) {
        return missing() ? null : pool[below(round >= 3 && below(4) == 0 ? pool.length : 2)];
    }
}
