// flags: -Xms96m -Xmx96m
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.*;
import java.util.concurrent.locks.LockSupport;

/**
 * A server whose requests arrive at a fixed rate, whether or not it keeps up. Latency runs from a request's arrival, so
 * a pause counts against every request that had to wait for it. Properties: rate (requests a second), and
 * midden.latencies (a file for the latency in microseconds of each request of the last iteration).
 */
public class RequestServer {
    static final int RATE = Integer.getInteger("rate", 20_000), REQUESTS = 20_000, SESSIONS = 30_000, CART = 6;
    /** Sleeping is only so exact, so the last of a wait is spent spinning. */
    static final long SPIN_NANOS = 200_000;

    record Item(String name, int price, byte[] details) {}

    static final int[] latencies = new int[REQUESTS];

    static Item item(SplittableRandom random) {
        return new Item("item-" + random.nextInt(100_000), random.nextInt(1000), new byte[16 + random.nextInt(96)]);
    }

    static Item[] cart(SplittableRandom random) {
        Item[] cart = new Item[CART];
        Arrays.setAll(cart, i -> item(random));
        return cart;
    }

    /** Renews one session, and renders a page from several. */
    static int serve(Item[][] sessions, SplittableRandom random) {
        sessions[random.nextInt(SESSIONS)] = cart(random);
        Map<String, Integer> totals = new TreeMap<>();
        for (int i = 0; i < 4; i++) {
            for (Item item : sessions[random.nextInt(SESSIONS)]) totals.merge(item.name, item.price, Integer::sum);
        }
        StringBuilder page = new StringBuilder();
        totals.forEach((name, total) -> page.append(name).append('=').append(total).append('\n'));
        return page.toString().hashCode();
    }

    static String iterate() {
        SplittableRandom random = new SplittableRandom(1);
        Item[][] sessions = new Item[SESSIONS][];
        Arrays.setAll(sessions, i -> cart(random));
        long checksum = 0, start = System.nanoTime();
        for (int request = 0; request < REQUESTS; request++) {
            long arrival = start + request * 1_000_000_000L / RATE;
            for (long wait; (wait = arrival - System.nanoTime()) > 0; ) {
                if (wait > SPIN_NANOS) LockSupport.parkNanos(wait - SPIN_NANOS);
            }
            checksum = checksum * 31 + serve(sessions, random);
            latencies[request] = (int) ((System.nanoTime() - arrival) / 1000);
        }
        return "requests " + REQUESTS + ", checksum " + Long.toHexString(checksum);
    }

    static void writeLatencies(String file) throws IOException {
        if (file == null) return;
        try (var out = Files.newBufferedWriter(Path.of(file))) {
            for (int latency : latencies) out.write(latency + "\n");
        }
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
        writeLatencies(System.getProperty("midden.latencies"));
        System.out.println(first);
    }
}
