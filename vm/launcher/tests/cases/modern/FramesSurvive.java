// flags: -Xmx64m
// jdk: 21
import java.util.*;
import java.util.concurrent.*;
import java.util.concurrent.locks.LockSupport;

/** Frames of every kind keep their values, objects and handlers across yields, collections and changes of carrier. */
public class FramesSurvive {
    record Pair(long number, String text) {}

    static volatile Object sink;

    static long mixed(int depth, long wide, double real, float small, Pair pair, int[] cells) {
        Pair own = new Pair(wide + depth, "d" + depth);
        if (depth == 0) {
            Thread.yield();
            sink = new byte[512];
            return cells[0] + pair.number();
        }
        long inner = mixed(depth - 1, wide * 3 + 1, real / 2, small + 1, own, cells);
        if (depth % 4 == 0) Thread.yield();
        cells[0]++;
        return inner + own.number() + own.text().length() + pair.text().length() + (long) (real * small);
    }

    static int thrower(int depth, int round) {
        if (depth == 0) {
            Thread.yield();
            if (round % 3 == 0) throw new IllegalStateException("r" + round);
            return 1;
        }
        if (depth % 3 != 0) return thrower(depth - 1, round) + 1;
        try {
            return thrower(depth - 1, round) + 1;
        } catch (IllegalStateException e) {
            Thread.yield();
            if (depth < 6) throw e;
            return e.getMessage().length();
        } finally {
            sink = round;
        }
    }

    /** Its last rounds take paths that compiled code has left out, while frames of that code are frozen. */
    static long lateBranch(int round, Object subject) {
        Thread.yield();
        if (subject instanceof String text) {
            Thread.yield();
            return text.length();
        }
        return round & 7;
    }

    static long work(int seed) {
        long sum = 0;
        int[] cells = {seed};
        for (int round = 0; round < 600; round++) {
            sum += mixed(round % 10, round, 1000.5, 2f, new Pair(seed, "p"), cells);
            sum += thrower(8, round);
            sum += lateBranch(round, round > 590 ? "late" : cells);
        }
        return sum;
    }

    static int deep(int depth) {
        if (depth == 0) return new Throwable().getStackTrace().length > 1000 ? 0 : -1;
        Thread.yield();
        return deep(depth - 1) + 1;
    }

    static void descend(int depth) {
        if (depth > 0) descend(depth - 1);
        else LockSupport.park();
    }

    public static void main(String[] args) throws Exception {
        try (var pool = Executors.newVirtualThreadPerTaskExecutor()) {
            List<Future<Long>> sums = new ArrayList<>();
            for (int i = 0; i < 12; i++) {
                int seed = i;
                sums.add(pool.submit(() -> work(seed)));
            }
            System.gc();
            for (int i = 0; i < sums.size(); i++) System.out.println(sums.get(i).get() + " " + (sums.get(i).get() == work(i)));
            System.out.println(pool.submit(() -> deep(2000)).get());
            System.out.println(pool.submit(() -> {
                Thread.yield();
                var own = StackWalker.getInstance().walk(frames -> frames.map(StackWalker.StackFrame::getClassName).toList());
                return own.get(0) + " " + own.get(own.size() - 1);
            }).get());
        }

        Thread parked = Thread.startVirtualThread(() -> descend(3));
        while (parked.getState() != Thread.State.WAITING) Thread.sleep(1);
        System.out.println(Arrays.stream(parked.getStackTrace()).map(StackTraceElement::getMethodName).filter(it -> !it.startsWith("lambda")).skip(1).dropWhile(it -> it.startsWith("park")).toList());
        LockSupport.unpark(parked);
        parked.join();
    }
}
