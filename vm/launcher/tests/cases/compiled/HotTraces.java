// A trace from hot code has every frame and line, though the frames were inlined into one.
// flags: -XX:-OmitStackTraceInFastThrow
import java.util.*;
import java.util.function.IntUnaryOperator;
import java.util.stream.Collectors;

public class HotTraces {
    interface Step { int apply(int x); }

    static class Divider implements Step {
        final int quotient;

        Divider(int divisor) {
            quotient = 100 / divisor;
        }

        public synchronized int apply(int x) {
            return quotient
                    + leaf(x);
        }
    }

    static final int[] TABLE = new int[4];
    static final Step STEP = new Divider(1);
    static final IntUnaryOperator LAMBDA = x -> STEP.apply(x);
    static String seen;

    static int leaf(int x) {
        if (x == 1) throw new IllegalStateException();
        if (x == 2) seen = frames(Thread.currentThread().getStackTrace());
        if (x == 3) seen = frames(StackWalker.getInstance().walk(HotTraces::elements));
        return TABLE[x & 4];
    }

    static int recurse(int depth, int x) {
        if (depth == 0) return leaf(x);
        if (depth % 2 == 0) return recurse(depth - 1, x) + 1;
        return recurse(depth - 1, x) + 2;
    }

    static int wrap(int x) {
        try {
            return leaf(x);
        } catch (IllegalStateException e) {
            throw new IllegalArgumentException(e);
        } finally {
            TABLE[1]++;
        }
    }

    /** One callee at several sites, which differ only in their lines. */
    static int outer(int site, int x) {
        int sum = leaf(site == 0 ? x : 0);
        sum += leaf(site == 1 ? x : 0);
        sum += LAMBDA.applyAsInt(site == 2 ? x : 0);
        sum += recurse(3, site == 3 ? x : 0);
        sum += wrap(site == 4 ? x : 0);
        return sum + new Divider(site == 5 && x != 0 ? 0 : 1).quotient;
    }

    static StackTraceElement[] elements(java.util.stream.Stream<StackWalker.StackFrame> frames) {
        return frames.map(StackWalker.StackFrame::toStackTraceElement).toArray(StackTraceElement[]::new);
    }

    static String frames(StackTraceElement[] trace) {
        return Arrays.stream(trace).filter(it -> it.getModuleName() == null)
                .map(it -> it.getMethodName() + ":" + it.getLineNumber()).collect(Collectors.joining(" "));
    }

    static String describe(Throwable e) {
        String cause = e.getCause() == null ? "" : " from " + describe(e.getCause());
        return e.getClass().getSimpleName() + " " + frames(e.getStackTrace()) + cause;
    }

    public static void main(String[] args) {
        // Each failure comes first as a surprise, and then often enough to be compiled too.
        Set<String> traces = new LinkedHashSet<>();
        for (int i = 0; i < 60_000; i++) {
            int failure = i >= 20_000 && i % 100 == 0 ? i / 100 % 24 : -1;
            try {
                seen = null;
                outer(failure / 4, failure < 0 ? 0 : failure % 4 + 1);
                if (seen != null) traces.add("asked " + seen);
            } catch (RuntimeException e) {
                traces.add(describe(e));
            }
        }
        new TreeSet<>(traces).forEach(System.out::println);
        System.out.println("finally ran " + TABLE[1]);
    }
}
