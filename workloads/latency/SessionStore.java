// flags: -Xms1500m -Xmx1500m
import java.io.IOException;
import java.lang.ref.WeakReference;
import java.nio.file.*;
import java.util.*;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.LockSupport;

/**
 * A server with about 500 MB of sessions that it keeps replacing, 200 idle threads with deep stacks, and a weak
 * reference to every session. Requests arrive at a fixed rate, and latency runs from a request's arrival, so it counts
 * pauses, the time to reach them, barriers and allocation stalls alike. One iteration takes 20 seconds. Properties: rate
 * (requests a second), sessions, items (in each), threads, and midden.latencies (a file for the latency in microseconds of
 * each request of the last iteration).
 */
public class SessionStore {
    static final int SESSIONS = Integer.getInteger("sessions", 100_000), ITEMS = Integer.getInteger("items", 48);
    static final int RATE = Integer.getInteger("rate", 10_000), REQUESTS = 200_000, WARM_UP = 20_000;
    static final int IDLE_THREADS = Integer.getInteger("threads", 200), IDLE_DEPTH = 200;
    static final long SPIN_NANOS = 200_000;

    record Item(int price, byte[] details, Item next) {}

    static final class Session {
        final Item items;
        Item lastSeen;

        Session(SplittableRandom random) {
            Item list = null;
            for (int i = 0; i < ITEMS; i++) list = new Item(random.nextInt(1000), new byte[32 + random.nextInt(64)], list);
            items = list;
        }
    }

    static final Session[] sessions = new Session[SESSIONS];
    static final List<WeakReference<Session>> index = new ArrayList<>(Collections.nCopies(SESSIONS, null));

    static void renew(int id, SplittableRandom random) {
        sessions[id] = new Session(random);
        index.set(id, new WeakReference<>(sessions[id]));
    }

    static int serve(SplittableRandom random) {
        renew(random.nextInt(SESSIONS), random);
        Session session = index.get(random.nextInt(SESSIONS)).get();
        session.lastSeen = new Item(random.nextInt(1000), new byte[16], null);
        List<String> page = new ArrayList<>();
        for (Item item = session.items; item != null; item = item.next) page.add(item.price + ":" + item.details.length);
        return String.join(",", page).hashCode();
    }

    static int idle(int depth, CountDownLatch parked) {
        int[] local = {depth};
        if (depth > 0) return idle(depth - 1, parked) + local[0];
        parked.countDown();
        while (true) LockSupport.park(local);
    }

    static void writeLatencies(long[] nanos, String file) throws IOException {
        if (file == null) return;
        try (var out = Files.newBufferedWriter(Path.of(file))) {
            for (long latency : nanos) out.write(latency / 1000 + "\n");
        }
    }

    static String iterate(int iteration) throws IOException {
        SplittableRandom random = new SplittableRandom(1);
        for (int id = 0; id < SESSIONS; id++) renew(id, random);
        long checksum = 0;
        for (int request = 0; request < WARM_UP; request++) checksum = checksum * 31 + serve(random);
        long[] nanos = new long[REQUESTS];
        long start = System.nanoTime();
        for (int request = 0; request < REQUESTS; request++) {
            long arrival = start + request * 1_000_000_000L / RATE;
            for (long wait; (wait = arrival - System.nanoTime()) > 0; ) {
                if (wait > SPIN_NANOS) LockSupport.parkNanos(wait - SPIN_NANOS);
            }
            checksum = checksum * 31 + serve(random);
            nanos[request] = System.nanoTime() - arrival;
        }
        System.err.println("iteration " + iteration + " " + (System.nanoTime() - start) / 1_000_000 + " ms");
        writeLatencies(nanos, System.getProperty("midden.latencies"));
        Arrays.sort(nanos);
        System.err.printf(Locale.ROOT, "latency p99 %.3f p99.9 %.3f max %.3f ms%n",
                nanos[REQUESTS / 100 * 99] / 1e6, nanos[REQUESTS / 1000 * 999] / 1e6, nanos[REQUESTS - 1] / 1e6);
        return "requests " + REQUESTS + ", checksum " + Long.toHexString(checksum);
    }

    public static void main(String[] args) throws Exception {
        CountDownLatch parked = new CountDownLatch(IDLE_THREADS);
        for (int i = 0; i < IDLE_THREADS; i++) {
            Thread thread = new Thread(() -> idle(IDLE_DEPTH, parked));
            thread.setDaemon(true);
            thread.start();
        }
        parked.await();
        int iterations = args.length > 0 ? Integer.parseInt(args[0]) : 1;
        String first = null;
        for (int i = 1; i <= iterations; i++) {
            String result = iterate(i);
            if (first == null) first = result;
            if (!first.equals(result)) throw new AssertionError(result + " differs from " + first);
        }
        System.out.println(first);
    }
}
