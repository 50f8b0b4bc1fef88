// Hot locks exclude, wake their sleepers and nest without limit, among many objects that move meanwhile.
import java.util.*;

public class HotMonitors {
    static class Cell { long count; int turn; }

    static int nest(Object lock, int depth) throws InterruptedException {
        synchronized (lock) {
            if (depth > 0) return nest(lock, depth - 1) + (Thread.holdsLock(lock) ? 1 : 0);
            lock.notifyAll();
            return 0;
        }
    }

    static void waitDeep(Cell cell, int depth) throws InterruptedException {
        synchronized (cell) {
            if (depth > 0) {
                waitDeep(cell, depth - 1);
                cell.count += Thread.holdsLock(cell) ? 1 : 0;
                return;
            }
            cell.turn = 1;
            cell.notifyAll();
            while (cell.turn != 2) cell.wait();
        }
    }

    interface Job { void run(int number) throws InterruptedException; }

    static void inThreads(int count, Job job) throws InterruptedException {
        List<Thread> threads = new ArrayList<>();
        for (int i = 0; i < count; i++) {
            int number = i;
            threads.add(new Thread(() -> {
                try {
                    job.run(number);
                } catch (InterruptedException e) {
                    throw new AssertionError(e);
                }
            }));
        }
        threads.forEach(Thread::start);
        for (Thread thread : threads) thread.join();
    }

    public static void main(String[] args) throws InterruptedException {
        Object lock = new Object();
        long held = 0;
        for (int i = 0; i < 600; i++) held += nest(lock, i);
        System.out.println("nested " + held + ", then held " + Thread.holdsLock(lock));

        Cell deep = new Cell();
        inThreads(2, number -> {
            if (number == 0) {
                waitDeep(deep, 400);
                return;
            }
            synchronized (deep) {
                while (deep.turn != 1) deep.wait();
                deep.turn = 2;
                deep.notify();
            }
        });
        System.out.println("after a deep wait " + deep.count);

        Cell[] cells = {new Cell(), new Cell(), new Cell()};
        inThreads(8, number -> {
            for (int i = 0; i < 60_000; i++) {
                Cell cell = cells[(i >> 6) % 3];
                synchronized (cell) {
                    long before = cell.count;
                    if (i % 997 == 0) Thread.yield();
                    if (i % 20_000 == number) System.gc();
                    cell.count = before + 1;
                }
            }
        });
        System.out.println("counted " + (cells[0].count + cells[1].count + cells[2].count));

        // So many objects share queues, and each notification must reach a waiter of its own object.
        Cell[] ring = new Cell[300];
        Arrays.setAll(ring, i -> new Cell());
        ring[0].turn = 1;
        inThreads(ring.length, number -> {
            Cell own = ring[number], next = ring[(number + 1) % ring.length];
            for (int lap = 1; lap <= 3; lap++) {
                synchronized (own) {
                    while (own.turn < lap) own.wait();
                }
                synchronized (next) {
                    next.turn++;
                    next.notify();
                }
            }
        });
        System.out.println("laps " + (ring[0].turn - 1));
    }
}
