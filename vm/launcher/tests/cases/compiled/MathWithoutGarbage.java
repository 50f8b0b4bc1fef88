// Math's intrinsics allocate nothing, cold or hot. fma is exact, and pow has the special cases and accuracy of StrictMath's.
import java.lang.management.ManagementFactory;
import java.math.BigDecimal;
import java.util.Random;

public class MathWithoutGarbage {
    static final double[] EDGES = {
        0.0, -0.0, 0.5, -0.5, 1, -1, 2, -2, 3, -3, 0.1, 1 + 0x1p-52, 1 - 0x1p-53, 1 + 0x1p-21, 0x1p31, 0x1p32 + 1, 0x1p53,
        0x1p65, -1074, 1e-30, Float.MIN_VALUE, Float.MAX_VALUE, Double.MIN_VALUE, Double.MAX_VALUE, -Double.MAX_VALUE,
        Double.POSITIVE_INFINITY, Double.NEGATIVE_INFINITY, Double.NaN,
    };

    static double all(double x) {
        long n = (long) x;
        return Math.fma(x, 0.3, 0.7) + Math.fma((float) x, 0.3f, 0.7f) + StrictMath.fma(x, 0.3, 0.7) + Math.pow(x, 0.3)
                + Math.sin(x) + Math.cos(x) + Math.tan(x) + Math.log(x) + Math.log10(x) + Math.exp(-x) + Math.sqrt(x)
                + Math.floor(x) + Math.ceil(x) + Math.rint(x) + Math.abs(x) + Math.signum(x) + Math.copySign(x, -x)
                + Math.min(x, 3) + Math.max(x, 3) + Math.multiplyHigh(n, n) + Math.multiplyExact(n, n);
    }

    static long bytesForEachCall(int calls) {
        var threads = (com.sun.management.ThreadMXBean) ManagementFactory.getThreadMXBean();
        long before = threads.getCurrentThreadAllocatedBytes();
        for (int i = 0; i < calls; i++) all(i + 1.25);
        return (threads.getCurrentThreadAllocatedBytes() - before) / calls;
    }

    static long fusedEdges() {
        long h = 0;
        for (double x : EDGES) {
            for (double y : EDGES) {
                for (double z : EDGES) {
                    h = h * 31 + Double.hashCode(Math.fma(x, y, z)) + Double.hashCode(Math.fma(-x, y, -z));
                    h = h * 31 + Float.hashCode(Math.fma((float) x, (float) y, (float) z));
                }
            }
        }
        return h;
    }

    /** Math.pow may differ from StrictMath's in the last bit. */
    static boolean isPowerRight(double x, double y) {
        long apart = Double.doubleToLongBits(Math.pow(x, y)) - Double.doubleToLongBits(StrictMath.pow(x, y));
        return apart == 0 || Math.abs(apart) == 1;
    }

    public static void main(String[] args) {
        bytesForEachCall(2);
        System.out.println("cold: " + bytesForEachCall(200) + " bytes");
        bytesForEachCall(20_000);
        System.out.println("hot: " + bytesForEachCall(20_000) + " bytes");
        System.out.println("fma at the edges: " + fusedEdges() + " " + fusedEdges());
        // Each sum is nearly halfway between two floats, and exactly halfway once it is rounded to a double.
        System.out.println("rounded once: " + Float.toHexString(Math.fma(-0x1.001p-81f, 0x1.ffe002p-70f, 0x0.020004p-126f))
                + " " + Float.toHexString(Math.fma(0x1.001p0f, 0x1.ffe002p-25f, 1f)));

        Random random = new Random(1);
        int wrongProducts = 0, wrongPowers = 0;
        for (int i = 0; i < 300; i++) {
            double x = random.nextDouble(), y = random.nextDouble();
            BigDecimal error = new BigDecimal(x).multiply(new BigDecimal(y)).subtract(new BigDecimal(x * y));
            if (Math.fma(x, y, -(x * y)) != error.doubleValue()) wrongProducts++;
        }
        for (double x : EDGES) {
            for (double y : EDGES) wrongPowers += isPowerRight(x, y) ? 0 : 1;
        }
        for (int i = 0; i < 20_000; i++) {
            wrongPowers += isPowerRight(Math.exp(random.nextGaussian() * 5), random.nextGaussian() * 50) ? 0 : 1;
        }
        System.out.println("wrong: " + wrongProducts + " products, " + wrongPowers + " powers");
    }
}
