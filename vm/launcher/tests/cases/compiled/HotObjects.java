// What Object, Class, Array, Thread and Reference do natively, from hot code and while objects move.
// flags: -XX:-OmitStackTraceInFastThrow -Xmn2m
import java.lang.ref.*;
import java.lang.reflect.Array;
import java.util.*;
import java.util.function.IntToLongFunction;

public class HotObjects {
    static final int CALLS = 20_000;
    static Object garbage;

    static class Plain {
        byte small;
        long wide;
        int[] box;

        Plain copy() {
            try {
                return (Plain) clone();
            } catch (CloneNotSupportedException e) {
                throw new UnsupportedOperationException(e.getMessage());
            }
        }
    }

    static class Copyable extends Plain implements Cloneable { }
    static class Larger extends Copyable { double extra = 2.5; }
    static class Hashed { @Override public int hashCode() { return 7; } }

    static final Object[] VALUES = {null, "text", 5, new Copyable(), new Larger(), new int[0], new String[0], new int[0][], new Larger[0]};
    static final Class<?>[] TYPES = {
        Object.class, String.class, Comparable.class, Plain.class, Larger.class, Cloneable.class, int.class, int[].class,
        Object[].class, Cloneable[].class, Plain[].class,
    };

    static void check(String name, IntToLongFunction call) {
        long digest = 0;
        Set<String> failures = new TreeSet<>();
        for (int i = 0; i < CALLS + 2000; i++) {
            try {
                digest = digest * 31 + call.applyAsLong(i);
            } catch (RuntimeException e) {
                failures.add(e.getClass().getSimpleName());
            }
        }
        System.out.println(name + " " + digest + " " + failures);
    }

    static boolean rarely(int i) { return i >= CALLS && i % 100 == 0; }
    static int bit(boolean value) { return value ? 1 : 0; }
    static Object value(int i) { return VALUES[i % VALUES.length]; }
    static Class<?> type(int i) { return TYPES[i % TYPES.length]; }

    /** A clone has the fields and the class of its original, but not its lock. */
    static long cloneLocked(int i) {
        Plain original = rarely(i) ? new Plain() : i < CALLS ? new Copyable() : new Larger(), copy;
        original.small = (byte) i;
        original.wide = (long) i << 31;
        original.box = new int[] {i};
        synchronized (original) {
            copy = original.copy();
            if (Thread.holdsLock(copy)) return -1;
        }
        original.wide = 0;
        garbage = new byte[300];
        return copy.small + copy.wide + bit(copy.box == original.box) + copy.box[0] + (copy instanceof Larger it ? (long) it.extra : 0);
    }

    static long cloneArray(int i) {
        Object[] original = i % 2 == 0 ? new String[i % 5 + 1] : new Object[1];
        original[0] = "first";
        Object[] copy = (rarely(i) ? null : original).clone();
        original[0] = null;
        return copy.length + 10 * bit(copy instanceof String[]) + 100 * bit(copy[0] != null);
    }

    static void hashes() {
        Object[] kept = new Object[500];
        int[] hashes = new int[kept.length];
        Set<Integer> distinct = new HashSet<>();
        check("a hash is kept", i -> {
            int at = i % kept.length, same = bit(System.identityHashCode(kept[at]) == hashes[at]);
            kept[at] = i % 2 == 0 ? new Object() : new long[50];
            distinct.add(hashes[at] = kept[at].hashCode());
            return same;
        });
        System.out.println("hashes differ " + (distinct.size() > CALLS));
        Copyable original = new Copyable();
        int inherited = 0;
        for (int i = 0; i < CALLS; i++) inherited += bit(original.hashCode() == original.copy().hashCode());
        System.out.println("clones have their own " + (inherited < 10));
        check("an override is called", i -> bit((rarely(i) ? null : i < CALLS ? new Object() : new Hashed()).hashCode() == 7));
    }

    static boolean isCurrent(Thread thread) {
        Thread before = Thread.currentThread();
        garbage = new byte[300];
        return before == thread && Thread.currentThread() == thread;
    }

    static void references() {
        Object strong = new int[] {3};
        Reference<?>[] references = {new WeakReference<>(strong), new SoftReference<>(strong), new PhantomReference<>(strong, null)};
        check("get", i -> {
            garbage = new byte[300];
            if (i == CALLS + 1000) references[0].clear();
            return bit(references[i < CALLS ? 0 : i % 3].get() == strong) + 2 * bit(references[i % 3].refersTo(null));
        });

        // Only a collection ends this loop, so the referent must be read on every turn.
        WeakReference<Object> weak = new WeakReference<>(new Object());
        Thread collector = new Thread(() -> {
            try { Thread.sleep(100); } catch (InterruptedException e) { throw new AssertionError(e); }
            while (!weak.refersTo(null)) System.gc();
        });
        collector.start();
        while (isSet(weak)) { }
        System.out.println("the loop saw the reference cleared");

        check("fence", i -> bit(survivesUntilFence(i >= CALLS && i % 200 == 0)));
    }

    static boolean isSet(Reference<?> reference) { return reference.get() != null; }

    static boolean survivesUntilFence(boolean collect) {
        Object object = new Object();
        WeakReference<Object> weak = new WeakReference<>(object);
        try {
            if (collect) System.gc();
            return isSet(weak);
        } finally {
            Reference.reachabilityFence(object);
        }
    }

    public static void main(String[] args) throws InterruptedException {
        check("clone", HotObjects::cloneLocked);
        check("clone an array", HotObjects::cloneArray);
        hashes();
        check("getClass", i -> value(rarely(i) ? 0 : 1 + i % 8).getClass().getName().hashCode());
        check("isInstance", i -> bit(type(i).isInstance(value(i))));
        check("constant isInstance", i -> bit(Plain.class.isInstance(value(i))) + 2 * bit(int.class.isInstance(value(i))));
        check("cast", i -> bit((i < CALLS ? Object.class : type(i)).cast(value(i)) == value(i)));
        check("isAssignableFrom", i -> bit(type(i).isAssignableFrom(rarely(i) ? null : type(i / TYPES.length))));
        check("kinds", i -> bit(type(i).isArray()) + 2 * bit(type(i).isInterface()) + 4 * bit(type(i).isPrimitive()) + 8L * type(i).getModifiers());
        check("superclass", i -> String.valueOf(type(i).getSuperclass()).hashCode());
        check("newInstance", i -> {
            Class<?> element = !rarely(i) ? type(i) : i % 300 == 0 ? void.class : i % 300 == 100 ? null : int.class;
            Object array = Array.newInstance(element, rarely(i) && element == int.class ? -1 : i % 7);
            return array.getClass().getName().hashCode() + Array.getLength(array);
        });
        check("getLength", i -> Array.getLength(rarely(i) ? value(i / 100) : new short[i % 9]));

        Thread main = Thread.currentThread(), other = new Thread(() -> check("another thread", i -> bit(isCurrent(main))));
        check("currentThread", i -> bit(isCurrent(main)));
        other.start();
        other.join();
        references();
    }
}
