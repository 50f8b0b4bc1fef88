// Math and bit functions in hot code, on every edge value and pair of them. Each line is a digest of the results.
import java.util.function.*;

public class HotMath {
    static final int CALLS = 20_000;
    static final double[] DOUBLES = {
        0.0, -0.0, 0.5, -0.5, 0.49999999999999994, 1, -1, 1.5, 2.5, -2.5, 8388608.5, 0x1p31, -0x1p31 - 1, 0x1p52 + 1,
        0x1p63, -0x1p63, Float.MIN_VALUE, Float.MAX_VALUE, Double.MIN_VALUE, Double.MAX_VALUE,
        Double.POSITIVE_INFINITY, Double.NEGATIVE_INFINITY, Double.NaN,
    };
    static final long[] LONGS = {
        0, 1, -1, 2, -7, 31, 32, 63, 64, 0x80, 0xff00, 46341, Integer.MAX_VALUE, Integer.MIN_VALUE, 0x80000000L,
        1L << 32, 3037000500L, 0x0123456789abcdefL, Long.MAX_VALUE, Long.MIN_VALUE,
    };

    /** Every pass over the pairs gives the same digest, whichever engine runs it. */
    static void passes(String name, int values, IntBinaryOperator hash) {
        var digests = new java.util.LinkedHashSet<String>();
        for (int calls = 0; calls < CALLS + 2000; calls += values * values) {
            long digest = 0;
            for (int i = 0; i < values * values; i++) digest = digest * 1000003 + hash.applyAsInt(i / values, i % values);
            digests.add(Long.toHexString(digest));
        }
        System.out.println(name + " " + digests);
    }

    static int mix(long value) { return (int) (value * 0x9e3779b97f4a7c15L >>> 32); }

    static void real(String name, DoubleBinaryOperator function) {
        passes(name, DOUBLES.length, (a, b) -> mix(Double.doubleToLongBits(function.applyAsDouble(DOUBLES[a], DOUBLES[b]))));
    }

    static void whole(String name, LongBinaryOperator function) {
        passes(name, LONGS.length, (a, b) -> {
            try {
                return mix(function.applyAsLong(LONGS[a], LONGS[b]));
            } catch (ArithmeticException e) {
                return 12345;
            }
        });
    }

    /** These may be an ulp off, so only the results that Java fixes exactly are shown. */
    static void inexact(String name, DoubleUnaryOperator function, double... arguments) {
        double[] results = new double[arguments.length];
        boolean steady = true;
        double cold = function.applyAsDouble(0.7);
        for (int i = 0; i < CALLS; i++) {
            steady &= function.applyAsDouble(0.7) == cold;
            results[i % results.length] = function.applyAsDouble(arguments[i % results.length]);
        }
        System.out.println(name + " " + java.util.Arrays.toString(results) + ", hot as cold " + steady);
    }

    public static void main(String[] args) {
        real("min", (a, b) -> Math.min(a, b));
        real("max", (a, b) -> Math.max(a, b));
        real("float min", (a, b) -> Math.min((float) a, (float) b));
        real("float max", (a, b) -> Math.max((float) a, (float) b));
        real("abs", (a, b) -> Math.abs(a));
        real("float abs", (a, b) -> Math.abs((float) a));
        real("sqrt", (a, b) -> Math.sqrt(a));
        real("float sqrt", (a, b) -> (float) Math.sqrt((float) a));
        real("floor", (a, b) -> Math.floor(a));
        real("ceil", (a, b) -> Math.ceil(a));
        real("rint", (a, b) -> Math.rint(a));
        real("round", (a, b) -> Math.round(a));
        real("float round", (a, b) -> Math.round((float) a));
        real("signum", (a, b) -> Math.signum(a));
        real("copySign", (a, b) -> StrictMath.copySign(a, b));
        real("remainder", (a, b) -> a % b);
        real("float remainder", (a, b) -> (float) a % (float) b);
        real("narrowing", (a, b) -> (int) a + (char) b + (byte) (float) a + (double) (long) b);
        real("compare", (a, b) -> Double.compare(a, b) * 3 + Float.compare((float) a, (float) b));
        real("bits", (a, b) -> Float.intBitsToFloat(Float.floatToIntBits((float) (a * b)) ^ 1 << 22));

        whole("int counts", (a, b) -> Integer.bitCount((int) a) + 64 * Integer.numberOfLeadingZeros((int) a) + 4096 * Integer.numberOfTrailingZeros((int) a));
        whole("long counts", (a, b) -> Long.bitCount(a) + 128 * Long.numberOfLeadingZeros(a) + 16384 * Long.numberOfTrailingZeros(a));
        whole("reverse bytes", (a, b) -> Long.reverseBytes(a) + Integer.reverseBytes((int) b) + Short.reverseBytes((short) a) + Character.reverseBytes((char) b));
        whole("reverse bits", (a, b) -> Long.reverse(a) + Integer.reverse((int) b));
        whole("rotate", (a, b) -> Long.rotateLeft(a, (int) b) + Integer.rotateRight((int) a, (int) b));
        whole("abs, min and max", (a, b) -> Math.abs(a) + 3L * Math.abs((int) a) + 5 * Math.min(a, b) + 7L * Math.max((int) a, (int) b));
        whole("multiplyHigh", (a, b) -> Math.multiplyHigh(a, b));
        whole("floorDiv and floorMod", (a, b) -> Math.floorDiv(a, b) * 31 + Math.floorMod(a, b));
        whole("unsigned", (a, b) -> Long.divideUnsigned(a, b) + Integer.remainderUnsigned((int) a, (int) b | 1) + Long.compareUnsigned(a, b));
        whole("addExact", (a, b) -> Math.addExact(a, b));
        whole("int subtractExact", (a, b) -> Math.subtractExact((int) a, (int) b));
        whole("multiplyExact", (a, b) -> Math.multiplyExact(a, b));
        whole("int multiplyExact", (a, b) -> Math.multiplyExact((int) a, (int) b));
        whole("negateExact", (a, b) -> Math.negateExact(a) + Math.incrementExact((int) b));

        double infinity = Double.POSITIVE_INFINITY, nan = Double.NaN;
        inexact("sin", x -> Math.sin(x), 0.0, -0.0, infinity, nan);
        inexact("cos", x -> Math.cos(x), 0.0, -infinity, nan);
        inexact("tan", x -> Math.tan(x), 0.0, -0.0, infinity);
        inexact("exp", x -> Math.exp(x), 0.0, -infinity, infinity, nan);
        inexact("log", x -> Math.log(x), 1, 0.0, -0.0, -1, infinity);
        inexact("log10", x -> Math.log10(x), 1000, 0.0, -1);
        inexact("square", x -> Math.pow(x, 2), -3, -0.0, -infinity, nan);
        inexact("root", x -> Math.pow(x, 0.5), -0.0, -infinity, -4);
        inexact("power of one", x -> Math.pow(1, x), 5, infinity, nan);
        inexact("fma", x -> Math.fma(x, 10, -1), 0.1, infinity, nan);
    }
}
