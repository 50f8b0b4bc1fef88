// flags: -Xms64m -Xmx64m
import java.util.SplittableRandom;

/**
 * Objects whose sizes and lifetimes are drawn from distributions that properties set. Time is bytes allocated, and both
 * lifetimes are exponential. The result counts the objects, so it depends only on the number.
 *
 * <pre>
 * objects     how many to allocate                        5000000
 * size        their mean size in bytes, at least 48       96
 * youngLife   the mean life of most, in kilobytes         256
 * oldLife     the mean life of the others                 131072
 * oldPercent  how many in a hundred are those others      10
 * </pre>
 */
public class Lifetimes {
    static final int OBJECTS = Integer.getInteger("objects", 5_000_000), SIZE = Integer.getInteger("size", 96);
    static final int OLD_PERCENT = Integer.getInteger("oldPercent", 10);
    static final long YOUNG_LIFE = Long.getLong("youngLife", 256) << 10, OLD_LIFE = Long.getLong("oldLife", 131_072) << 10;
    /** A cell and its array's header. */
    static final int OVERHEAD = 40;

    record Cell(int label, byte[] payload) {}

    /** Each new object takes a random place, so it lives for a geometric number of later ones. */
    static Cell[] pool(long life, int percent) {
        return new Cell[Math.toIntExact(Math.max(1, life / SIZE * percent / 100))];
    }

    static String iterate() {
        if (SIZE < OVERHEAD + 8 || OLD_PERCENT < 0 || OLD_PERCENT > 100) {
            throw new IllegalArgumentException("size must be at least 48, and oldPercent from 0 to 100");
        }
        SplittableRandom random = new SplittableRandom(1);
        Cell[] young = pool(YOUNG_LIFE, 100 - OLD_PERCENT), old = pool(OLD_LIFE, OLD_PERCENT);
        long checksum = 0;
        for (int label = 0; label < OBJECTS; label++) {
            Cell[] pool = random.nextInt(100) < OLD_PERCENT ? old : young;
            int place = random.nextInt(pool.length);
            if (pool[place] != null) checksum += pool[place].label;
            pool[place] = new Cell(label, new byte[8 * random.nextInt((SIZE - OVERHEAD) / 4 + 1)]);
        }
        for (Cell[] pool : new Cell[][] {young, old}) {
            for (Cell cell : pool) if (cell != null) checksum += cell.label;
        }
        return "objects " + OBJECTS + ", checksum " + Long.toHexString(checksum);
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
