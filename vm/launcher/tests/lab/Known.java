import java.lang.ref.SoftReference;
import java.lang.ref.WeakReference;
import java.util.ArrayList;
import java.util.List;

/**
 * Objects with known lifetimes. Each step allocates 1 KiB, so a Medium, which is kept for RING steps, lives for 8 MiB.
 * The argument is how many threads share the steps. Tests find the sites by their comments.
 */
public class Known {
    static final int RING = 8 << 10, STEPS = 40 << 10, IMMORTALS = 20_000;

    static class Brief { long value; }
    static class Medium { long value; }
    static class Immortal { long value; }
    static class Local { long value; }
    static class Soft {}
    static class Weak {}

    static final Medium[] ring = new Medium[RING];
    static final List<Immortal> immortals = new ArrayList<>();
    static final Object soft = new SoftReference<>(new Soft()), weak = new WeakReference<>(new Weak());
    static Object last;
    static int steps;

    static Medium medium() {
        return new Medium(); // medium
    }

    static synchronized boolean step() {
        if (steps == STEPS) return false;
        last = new Brief(); // brief
        last = new byte[960]; // filler
        ring[steps++ % RING] = medium();
        return true;
    }

    public static void main(String[] args) throws Exception {
        Local local = new Local();
        last = new long[1 << 19]; // huge
        for (int i = 0; i < IMMORTALS; i++) immortals.add(new Immortal()); // immortal
        Thread[] threads = new Thread[Integer.parseInt(args[0])];
        for (int i = 0; i < threads.length; i++) {
            threads[i] = new Thread() {
                public void run() {
                    while (step()) {}
                }
            };
        }
        for (Thread thread : threads) thread.start();
        for (Thread thread : threads) thread.join();
        local.value++;
    }
}
