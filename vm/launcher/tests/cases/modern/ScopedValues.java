// jdk: 25
import java.util.concurrent.*;

/** Bindings follow their virtual thread, and are right again after the stack has overflowed. */
public class ScopedValues {
    static final ScopedValue<Integer> LEVEL = ScopedValue.newInstance();
    static int wrong;

    static void overflow(int level) {
        try {
            ScopedValue.where(LEVEL, level).run(() -> overflow(level + 1));
        } catch (StackOverflowError e) {
            if (level > 20) throw e;
            if (LEVEL.get() != level - 1) wrong++;
        }
    }

    public static void main(String[] args) throws Exception {
        try (var pool = Executors.newVirtualThreadPerTaskExecutor()) {
            var sums = new java.util.ArrayList<Future<Long>>();
            for (int i = 0; i < 8; i++) {
                int own = i;
                sums.add(pool.submit(() -> ScopedValue.where(LEVEL, own).call(() -> {
                    long sum = 0;
                    for (int round = 0; round < 3000; round++) {
                        sum += LEVEL.get();
                        sum += ScopedValue.where(LEVEL, 100).call(() -> {
                            Thread.yield();
                            return LEVEL.get();
                        });
                    }
                    return sum;
                })));
            }
            for (var sum : sums) System.out.println(sum.get());
        }
        for (int i = 0; i < 5; i++) ScopedValue.where(LEVEL, 0).run(() -> overflow(1));
        System.out.println("wrong " + wrong + ", bound " + LEVEL.isBound());
    }
}
