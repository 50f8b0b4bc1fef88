// Compiled code keeps no class alive: not its own, and not one that it has called, inlined or tested for.
import java.lang.management.ManagementFactory;
import java.lang.ref.WeakReference;
import java.util.function.IntUnaryOperator;

public class HotUnloading {
    static final int CALLS = 30_000, ROUNDS = 4;

    public abstract static class Base { public abstract int weight(); }

    public static class Plugin extends Base implements IntUnaryOperator, Runnable {
        static final int[] STATE = {Integer.getInteger("round")};

        public int applyAsInt(int x) { return (x & 1) + new Plugin().weight(); }
        public int weight() { return STATE[0]; }

        /** Collects while this frame, which no longer needs its receiver, is all that refers to the class. */
        public void run() { spinAndCollect(); }

        static void spinAndCollect() {
            long sum = 0;
            for (int i = 1; i <= 4 * CALLS; i++) {
                if (i % CALLS == 0) System.gc();
                sum += STATE[0];
            }
            System.out.println("  a running frame kept its class: " + sum);
        }
    }

    static WeakReference<Class<?>> loaded;

    static Object load(int round) throws Exception {
        System.setProperty("round", Integer.toString(round));
        byte[] bytes = HotUnloading.class.getResourceAsStream("HotUnloading$Plugin.class").readAllBytes();
        Class<?> plugin = new ClassLoader(HotUnloading.class.getClassLoader()) {
            Class<?> define() { return defineClass(null, bytes, 0, bytes.length); }
        }.define();
        loaded = new WeakReference<>(plugin);
        return plugin.getConstructor().newInstance();
    }

    // These outlive every plugin. A later plugin's class may be given the address of an earlier one's.
    static int throughInterface(IntUnaryOperator operator, int x) { return operator.applyAsInt(x); }
    static int throughBase(Object object) { return object instanceof Base base ? base.weight() : -1; }

    static long use(Object plugin) {
        long sum = 0;
        for (int i = 0; i < CALLS; i++) sum += throughInterface((IntUnaryOperator) plugin, i) + throughBase(plugin);
        return sum;
    }

    static boolean unloads() {
        for (int tries = 0; tries < 50 && !loaded.refersTo(null); tries++) {
            System.gc();
            // A compilation in progress may hold the class.
            java.util.concurrent.locks.LockSupport.parkNanos(tries * 2_000_000L);
        }
        return loaded.refersTo(null);
    }

    static void useOnce(int round) throws Exception { System.out.println("round " + round + ": " + use(load(round))); }
    static void runOnce(int round) throws Exception { ((Runnable) load(round)).run(); }

    /** The loop is still running, and hot, when the class that it called goes away. */
    static void whileLooping() throws Exception {
        IntUnaryOperator[] current = new IntUnaryOperator[1];
        install(current);
        long sum = 0;
        for (int i = 0; i < 6 * CALLS; i++) {
            if (i == 4 * CALLS) {
                current[0] = x -> 1;
                System.out.println("unloaded under a running loop " + unloads());
            }
            sum += current[0].applyAsInt(i);
        }
        System.out.println("which went on to " + sum);
    }

    static void install(IntUnaryOperator[] current) throws Exception { current[0] = (IntUnaryOperator) load(100); }

    public static void main(String[] args) throws Exception {
        for (int round = 1; round <= ROUNDS; round++) {
            useOnce(round);
            System.out.println("  unloaded " + unloads());
        }
        runOnce(9);
        System.out.println("  unloaded " + unloads());
        whileLooping();
        System.out.println("counted " + (ManagementFactory.getClassLoadingMXBean().getUnloadedClassCount() >= ROUNDS + 2));
    }
}
