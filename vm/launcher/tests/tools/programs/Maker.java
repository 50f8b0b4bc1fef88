import java.lang.management.ManagementFactory;

/** Two threads allocate about 160 MB and keep 2,000 links. It prints how many bytes that took. */
public class Maker {
    record Link(byte[] load, int size) {}

    static final Link[] KEPT = new Link[2000];
    static long allocated;

    static Link make(int size) {
        return new Link(new byte[size], size);
    }

    static void work(int first) {
        for (int turn = 0; turn < 600_000; turn++) {
            int place = first + turn % 1000;
            if (KEPT[place] != null && KEPT[place].load.length != KEPT[place].size) throw new AssertionError();
            KEPT[place] = make(turn % 5000 == 0 ? 100_000 : turn % 150);
        }
        var bean = (com.sun.management.ThreadMXBean) ManagementFactory.getThreadMXBean();
        synchronized (KEPT) {
            allocated += bean.getCurrentThreadAllocatedBytes();
        }
    }

    public static void main(String[] args) throws Exception {
        make(0);
        Thread[] makers = {new Thread(() -> work(0), "maker"), new Thread(() -> work(1000), "maker")};
        for (Thread maker : makers) maker.start();
        for (Thread maker : makers) maker.join();
        // Long enough for any sampler to come by.
        long end = System.nanoTime() + Long.getLong("linger", 0) * 1_000_000;
        while (System.nanoTime() < end) work(0);
        System.gc();
        System.out.println("allocated=" + allocated);
    }
}
