// Hot recursion overflows the stack again and again, and each time every frame unwinds and every lock is released.
// flags: -Xss512k
public class HotOverflow {
    static final int ROUNDS = 20, ENDLESS = Integer.MAX_VALUE;
    static final Object LOCK = new Object();
    static int entered, left;

    interface Recursion { long run(int depth); }

    static final Recursion THROUGH_INTERFACE = depth -> depth == 0 ? 0 : HotOverflow.THROUGH_INTERFACE.run(depth - 1) + 1;

    static long plain(int depth) {
        return depth == 0 ? 0 : plain(depth - 1) + 1;
    }

    static long wide(int depth, long a, double b, Object c, long d, double e, Object f, long g, float h, long i) {
        if (depth == 0) return 0;
        return wide(depth - 1, d, e, f, g, b, new int[1], i, h, a) + a + d + g + i + (long) (b + e + h) + (c == f ? 1 : 0);
    }

    static long withFinally(int depth) {
        entered++;
        try {
            return depth == 0 ? 0 : withFinally(depth - 1) + 1;
        } finally {
            left++;
        }
    }

    static synchronized long inMethodLock(int depth) {
        return depth == 0 ? 0 : inMethodLock(depth - 1) + 1;
    }

    static long inBlockLocks(int depth) {
        synchronized (LOCK) {
            synchronized (new Object()) {
                return depth == 0 ? 0 : inBlockLocks(depth - 1) + 1;
            }
        }
    }

    /** The deepest frame catches, with no stack to spare, and every frame then checks its own locals. */
    static boolean catchesAtTheBottom(int depth) {
        int[] mine = {depth};
        boolean below = true;
        try {
            if (depth > 0) below = catchesAtTheBottom(depth - 1);
        } catch (StackOverflowError e) {
            left++;
        }
        return below && mine[0] == depth;
    }

    static void overflow(String name, Recursion recursion) {
        for (int i = 0; i < 2000; i++) recursion.run(10);
        int caught = 0, fullTraces = 0;
        for (int round = 0; round < ROUNDS; round++) {
            try {
                recursion.run(ENDLESS);
            } catch (StackOverflowError e) {
                caught++;
                if (e.getStackTrace().length == 1024) fullTraces++;
            }
        }
        boolean locked = Thread.holdsLock(LOCK) || Thread.holdsLock(HotOverflow.class);
        System.out.println(name + ": caught " + caught + ", full traces " + fullTraces + ", locked " + locked
                + ", then " + recursion.run(100));
    }

    public static void main(String[] args) throws InterruptedException {
        overflow("plain", HotOverflow::plain);
        overflow("interface", THROUGH_INTERFACE);
        overflow("wide", depth -> wide(depth, 1, 2, LOCK, 3, 4, LOCK, 5, 6, 7));
        overflow("finally", HotOverflow::withFinally);
        System.out.println("frames that skipped finally " + (entered - left));
        overflow("method lock", HotOverflow::inMethodLock);
        overflow("block locks", HotOverflow::inBlockLocks);

        left = 0;
        boolean intact = true;
        for (int i = 0; i < 2000 + ROUNDS; i++) intact &= catchesAtTheBottom(i < 2000 ? 10 : ENDLESS);
        System.out.println("caught at the bottom " + left + ", locals intact " + intact);

        Thread other = new Thread(null, () -> overflow("another thread", HotOverflow::inBlockLocks), "other", 400 << 10);
        other.start();
        other.join();
    }
}
