// flags: -Xms96m -Xmx96m
import java.util.*;

/**
 * Fills memory with objects of one size, keeps a scattered few, and goes on to a larger size. The holes that each phase
 * leaves are too small for the next (Robson, 1977), so only a collector that moves objects can use them.
 */
public class Fragmenter {
    static final int PHASE_BYTES = 12 << 20, KEEP_ONE_IN = 8, SMALLEST = 32, LARGEST = 8192, ROUNDS = 3;

    static long fold(long checksum, List<byte[]> objects) {
        for (byte[] object : objects) checksum = checksum * 31 + object.length + object[object.length - 1];
        return checksum;
    }

    static String iterate() {
        SplittableRandom random = new SplittableRandom(1);
        long checksum = 0, count = 0;
        for (int round = 0; round < ROUNDS; round++) {
            List<byte[]> kept = new ArrayList<>();
            for (int size = SMALLEST; size <= LARGEST; size *= 2) {
                List<byte[]> phase = new ArrayList<>();
                for (int bytes = 0; bytes < PHASE_BYTES; bytes += size + 16, count++) {
                    byte[] object = new byte[size + random.nextInt(size / 4)];
                    object[object.length - 1] = (byte) count;
                    phase.add(object);
                }
                checksum = fold(checksum, phase);
                for (byte[] object : phase) if (random.nextInt(KEEP_ONE_IN) == 0) kept.add(object);
            }
            checksum = fold(checksum, kept);
        }
        return "objects " + count + ", checksum " + Long.toHexString(checksum);
    }

    public static void main(String[] args) throws Exception {
        int iterations = args.length > 0 ? Integer.parseInt(args[0]) : 1;
        String first = null;
        for (int i = 1; i <= iterations; i++) {
            long start = System.nanoTime();
            String result = iterate();
            System.err.println("iteration " + i + " " + (System.nanoTime() - start) / 1_000_000 + " ms");
            if (first == null) first = result;
            if (!first.equals(result)) throw new AssertionError(result + " differs from " + first);
        }
        System.out.println(first);
    }
}
