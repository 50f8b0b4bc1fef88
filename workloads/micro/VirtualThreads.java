// jdk: 21
import java.lang.management.*;
import java.util.*;
import java.util.concurrent.*;
import java.util.concurrent.locks.LockSupport;

/**
 * What virtual threads cost. {@code handoff [DEPTH]} prints the nanoseconds from one thread's unpark to the other's
 * running, in several ways. {@code parked COUNT} parks so many, lets them age, and then allocates: read the pauses that
 * follow the line "aged" in the GC log.
 */
public class VirtualThreads {
    static final int HAND_OFFS = 200_000;
    static volatile int turn;
    static volatile Object sink;

    interface Player {
        void play(int side, Thread other) throws InterruptedException;
    }

    static void byPark(int side, Thread other) {
        for (int count = side; count < HAND_OFFS; count += 2) {
            while (turn != count) LockSupport.park();
            turn = count + 1;
            LockSupport.unpark(other);
        }
    }

    static void byMonitor(int side, Thread other) throws InterruptedException {
        for (int count = side; count < HAND_OFFS; count += 2) {
            synchronized (VirtualThreads.class) {
                while (turn != count) VirtualThreads.class.wait();
                turn = count + 1;
                VirtualThreads.class.notify();
            }
        }
    }

    static Player byQueue() {
        var queues = List.of(new ArrayBlockingQueue<Integer>(1), new ArrayBlockingQueue<Integer>(1, false, List.of(0)));
        return (side, other) -> {
            for (int count = side; count < HAND_OFFS; count += 2) queues.get(side).put(queues.get(1 - side).take());
        };
    }

    static void byYield(int side, Thread other) {
        for (int count = side; count < HAND_OFFS; count += 2) Thread.yield();
    }

    static void descend(int depth, Runnable body) {
        if (depth == 0) body.run();
        else descend(depth - 1, body);
    }

    static void time(String name, int depth, Player player) throws InterruptedException {
        long[] times = new long[11];
        for (int round = 0; round < times.length; round++) {
            Thread[] pair = new Thread[2];
            for (int i = 0; i < 2; i++) {
                int side = i;
                pair[side] = Thread.ofVirtual().unstarted(() -> descend(depth, () -> {
                    try {
                        player.play(side, pair[1 - side]);
                    } catch (InterruptedException e) {
                        throw new AssertionError(e);
                    }
                }));
            }
            turn = 0;
            long start = System.nanoTime();
            for (Thread thread : pair) thread.start();
            for (Thread thread : pair) thread.join();
            times[round] = System.nanoTime() - start;
        }
        Arrays.sort(times);
        System.out.println(name + " " + times[times.length / 2] / HAND_OFFS + " ns");
    }

    static void park(int count) throws InterruptedException {
        var arrived = new CountDownLatch(count);
        var threads = new ArrayList<Thread>();
        for (int i = 0; i < count; i++) {
            threads.add(Thread.startVirtualThread(() -> descend(3, () -> {
                arrived.countDown();
                while (true) LockSupport.park();
            })));
        }
        arrived.await();
        System.gc();
        System.out.println("live " + (ManagementFactory.getMemoryMXBean().getHeapMemoryUsage().getUsed() >> 20) + " MB");
        for (int phase = 0; phase < 2; phase++) {
            if (phase == 1) System.out.println("aged");
            for (int i = 0; i < 50_000_000; i++) sink = new byte[200];
        }
        System.out.println(threads.get(count - 1).getState());
    }

    public static void main(String[] args) throws InterruptedException {
        int number = args.length > 1 ? Integer.parseInt(args[1]) : 0;
        if (args[0].equals("parked")) {
            park(number);
            return;
        }
        time("park", number, VirtualThreads::byPark);
        time("queue", number, byQueue());
        time("yield", number, VirtualThreads::byYield);
        if (Runtime.version().feature() >= 25) time("monitor", number, VirtualThreads::byMonitor);
    }
}
