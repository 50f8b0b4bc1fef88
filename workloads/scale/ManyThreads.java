// flags: -Xms64m -Xmx64m
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.atomic.LongAdder;

/** So many threads (default 1,000) allocate at once, and each checks the lists that it keeps. */
public class ManyThreads {
    static final int LISTS = 200, LENGTH = 200;

    record Cell(int value, Cell next) {}

    static long buildAndSum(int first) {
        Cell list = null;
        for (int i = 0; i < LENGTH; i++) list = new Cell(first + i, list);
        long sum = 0;
        for (Cell cell = list; cell != null; cell = cell.next) sum += cell.value;
        return sum;
    }

    public static void main(String[] args) throws Exception {
        Thread[] threads = new Thread[args.length > 0 ? Integer.parseInt(args[0]) : 1000];
        CyclicBarrier together = new CyclicBarrier(threads.length);
        LongAdder total = new LongAdder();
        for (int t = 0; t < threads.length; t++) {
            int number = t;
            threads[t] = new Thread(() -> {
                try {
                    together.await();
                    for (int list = 0; list < LISTS; list++) total.add(buildAndSum(number + list));
                    together.await();
                } catch (Exception e) {
                    throw new AssertionError(e);
                }
            });
            threads[t].start();
        }
        for (Thread thread : threads) thread.join();
        System.out.println(threads.length + " threads, sum " + total);
    }
}
