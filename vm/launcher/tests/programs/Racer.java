import java.nio.file.*;
import java.security.SecureRandom;
import java.util.*;
import java.util.concurrent.*;

/** Prints all that differs from run to run, unless a seed decides it. */
public class Racer {
    static int counter;
    static final Object[] kept = new Object[20_000];

    static void race(Queue<Integer> order, int me) {
        for (int i = 0; i < 300_000; i++) {
            counter++;
            kept[i % kept.length] = new int[16];
            if (i % 50_000 == 0) order.add(me);
        }
    }

    public static void main(String[] args) throws Exception {
        if (args.length > 0) {
            // Two threads wait in the kernel, one of them with a time limit.
            Process child = new ProcessBuilder("sh", "-c", "sleep 0.2; echo late").start();
            System.out.println(child.waitFor(30, TimeUnit.SECONDS) + " " + child.inputReader().readLine());
            return;
        }
        Queue<Integer> order = new ConcurrentLinkedQueue<>();
        List<Thread> threads = new ArrayList<>();
        for (int me : new int[] {1, 2, 3}) threads.add(new Thread(() -> race(order, me)));
        threads.forEach(Thread::start);
        for (Thread thread : threads) thread.join();
        System.out.println("counter " + counter);
        System.out.println("order " + order);

        long start = System.nanoTime();
        TimeUnit.HOURS.sleep(1);
        System.out.println("slept " + (System.nanoTime() - start) / 1_000_000_000 + " s, until " + System.currentTimeMillis());
        System.out.println("hash " + new Object().hashCode() + ", " + new Random().nextLong());
        System.out.println("secure " + new SecureRandom().nextLong());
        try (var device = Files.newInputStream(Path.of("/dev/urandom"))) {
            System.out.println("device " + Arrays.toString(device.readNBytes(8)));
        }
    }
}
