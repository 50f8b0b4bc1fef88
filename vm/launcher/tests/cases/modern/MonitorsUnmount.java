// flags: -Xmx256m -Djdk.virtualThreadScheduler.parallelism=2 -Djdk.virtualThreadScheduler.maxPoolSize=2
// jdk: 25
import java.util.*;
import java.util.concurrent.*;

/** With two carriers, none of this ends unless a virtual thread leaves its carrier at a monitor. */
public class MonitorsUnmount {
    static final Object LOCK = new Object();
    static long counter;
    static int turn;

    static synchronized void inStatic() {
        Thread.yield();
        counter++;
    }

    static double contend(int rounds, double carried) {
        for (int i = 0; i < rounds; i++) {
            double before = carried * 1.5 + i;
            synchronized (LOCK) {
                long seen = turn;
                if (i % 16 == 0) Thread.yield();
                synchronized (LOCK) {
                    turn = (int) seen + 1;
                }
            }
            carried = before / 2;
            if (i % 64 == 0) inStatic();
        }
        return carried;
    }

    static void await(Thread thread, Thread.State state) throws InterruptedException {
        while (thread.getState() != state) Thread.sleep(1);
    }

    static void joinAll(List<Thread> threads) throws InterruptedException {
        for (Thread thread : threads) thread.join();
        threads.clear();
    }

    public static void main(String[] args) throws Exception {
        List<Thread> threads = new ArrayList<>();

        // More owners than a lock has names for.
        int owners = 70_000;
        var arrived = new CountDownLatch(owners);
        var release = new CountDownLatch(1);
        var wrong = new java.util.concurrent.atomic.AtomicInteger();
        for (int i = 0; i < owners; i++) {
            threads.add(Thread.startVirtualThread(() -> {
                Object own = new Object();
                synchronized (own) {
                    arrived.countDown();
                    try {
                        release.await();
                    } catch (InterruptedException e) {
                        throw new AssertionError(e);
                    }
                    if (!Thread.holdsLock(own)) wrong.incrementAndGet();
                }
                if (Thread.holdsLock(own)) wrong.incrementAndGet();
            }));
        }
        arrived.await();
        release.countDown();
        joinAll(threads);
        System.out.println("wrong owners " + wrong);

        Set<Double> results = ConcurrentHashMap.newKeySet();
        for (int i = 0; i < 20; i++) {
            var builder = i % 10 == 0 ? Thread.ofPlatform() : Thread.ofVirtual();
            threads.add(builder.start(() -> results.add(contend(3000, 3))));
        }
        joinAll(threads);
        System.out.println(turn + " " + counter + " " + results);

        turn = 0;
        for (int i = 0; i < 10; i++) {
            int place = i;
            threads.add(Thread.startVirtualThread(() -> {
                for (int round = 0; round < 100; round++) {
                    synchronized (LOCK) {
                        synchronized (LOCK) {
                            try {
                                while (turn % 10 != place) LOCK.wait(round % 2);
                            } catch (InterruptedException e) {
                                throw new AssertionError(e);
                            }
                        }
                        turn++;
                        LOCK.notifyAll();
                    }
                }
            }));
        }
        joinAll(threads);
        System.out.println("turns " + turn);

        Thread waiter = Thread.startVirtualThread(() -> {
            synchronized (LOCK) {
                try {
                    LOCK.wait();
                } catch (InterruptedException e) {
                    System.out.println("interrupted in " + e.getStackTrace()[1].getMethodName() + ", holding "
                            + Thread.holdsLock(LOCK) + ", flag " + Thread.currentThread().isInterrupted());
                }
            }
        });
        await(waiter, Thread.State.WAITING);
        System.out.println(waiter.getStackTrace()[0].getMethodName());
        synchronized (LOCK) {
            waiter.interrupt();
            await(waiter, Thread.State.BLOCKED);
        }
        waiter.join();
    }
}
