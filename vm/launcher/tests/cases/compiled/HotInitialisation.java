// Code that becomes hot while a class is being initialised must still make other threads wait, and see a failure.
import java.util.*;
import java.util.concurrent.CountDownLatch;
import java.util.function.IntSupplier;

public class HotInitialisation {
    static final int CALLS = 30_000;
    static final CountDownLatch WARM = new CountDownLatch(1);
    static final List<String> ORDER = new ArrayList<>();
    static volatile boolean slowIsDone;

    static int repeat(IntSupplier work) {
        int sum = 0;
        for (int i = 0; i < CALLS; i++) sum += work.getAsInt();
        return sum;
    }

    /** Its finals are read by hot code before they are set, so they are not yet constants. */
    static class Recursive {
        static final int EARLY = repeat(HotInitialisation::readRecursive);
        static final int NUMBER = Integer.parseInt("7");
        static final int MIDDLE = repeat(HotInitialisation::readRecursive);
        static final int[] ARRAY = new int[100];
    }

    static int readRecursive() { return Recursive.NUMBER + (Recursive.ARRAY == null ? 0 : Recursive.ARRAY.length); }

    static class Slow {
        static int field;
        static int method() { return 1; }

        static {
            for (IntSupplier use : USES_OF_SLOW) repeat(use);
            WARM.countDown();
            try { Thread.sleep(300); } catch (InterruptedException e) { throw new AssertionError(e); }
            slowIsDone = true;
        }
    }

    static final List<IntSupplier> USES_OF_SLOW =
            List.of(() -> Slow.field, () -> Slow.field = 1, () -> Slow.method(), () -> new Slow() == null ? 0 : 1);

    static class Doomed {
        static int field;
        static int method() { return 1; }

        static {
            for (IntSupplier use : USES_OF_DOOMED) repeat(use);
            if (field == 1) throw new IllegalStateException("doomed");
        }
    }

    static final List<IntSupplier> USES_OF_DOOMED =
            List.of(() -> Doomed.field, () -> Doomed.field = 1, () -> Doomed.method(), () -> new Doomed() == null ? 0 : 1);

    static int counter;

    static class Late {
        static int value = 5;

        static {
            ORDER.add("initialised at " + counter);
            counter += 1_000_000;
        }
    }

    /** The initialiser sees the store before it, and the load after it sees the initialiser's. */
    static int touchLate(boolean touch) {
        counter++;
        int value = touch ? Late.value : 0;
        return value + counter;
    }

    static void race() throws InterruptedException {
        List<Thread> threads = new ArrayList<>();
        boolean[] waited = new boolean[USES_OF_SLOW.size()];
        for (int i = 0; i < waited.length; i++) {
            int use = i;
            threads.add(new Thread(() -> {
                try { WARM.await(); } catch (InterruptedException e) { throw new AssertionError(e); }
                USES_OF_SLOW.get(use).getAsInt();
                waited[use] = slowIsDone;
            }));
        }
        threads.forEach(Thread::start);
        Slow.method();
        for (Thread thread : threads) thread.join();
        System.out.println("read, write, call and new waited " + Arrays.toString(waited));
    }

    static String attempt(IntSupplier use) {
        try {
            return "returned " + use.getAsInt();
        } catch (LinkageError e) {
            return e.toString();
        }
    }

    public static void main(String[] args) throws Exception {
        System.out.println("recursive " + Recursive.EARLY + " " + Recursive.MIDDLE + " " + repeat(HotInitialisation::readRecursive));
        race();
        System.out.println(attempt(() -> Doomed.field));
        for (IntSupplier use : USES_OF_DOOMED) System.out.println(attempt(use));

        Class.forName("HotInitialisation$Late", false, HotInitialisation.class.getClassLoader());
        int last = 0;
        for (int i = 0; i <= CALLS; i++) last = touchLate(i == CALLS);
        System.out.println(ORDER + " " + last);
    }
}
