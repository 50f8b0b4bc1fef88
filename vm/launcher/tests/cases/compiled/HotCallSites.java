// Method handles in hot code: constant and not, through call sites whose targets change, and failing.
// flags: -XX:-OmitStackTraceInFastThrow
import static java.lang.invoke.MethodHandles.*;
import static java.lang.invoke.MethodType.methodType;

import java.lang.invoke.*;
import java.util.*;

public class HotCallSites {
    static final int CALLS = 20_000;

    static class Counter implements Comparable<Counter> {
        long total;

        Counter(long total) { this.total = total; }
        long add(int amount) { return total += amount; }
        public int compareTo(Counter other) { return Long.compare(total, other.total); }
    }

    static class Doubler extends Counter {
        Doubler() { super(0); }
        @Override long add(int amount) { return total += 2 * amount; }
    }

    static int plusOne(int x) { return x + 1; }
    static int negate(int x) { return -x; }
    static int hundredOver(int x) { return 100 / x; }
    static boolean isEven(int x) { return x % 2 == 0; }
    static double mixed(byte a, long b, float c, Object d, double e, char f, int g, String h) { return a + b + c + e + f + g + h.length(); }

    static MethodHandle find(String name) {
        try {
            return lookup().unreflect(Arrays.stream(HotCallSites.class.getDeclaredMethods()).filter(it -> it.getName().equals(name)).findAny().get());
        } catch (IllegalAccessException e) {
            throw new AssertionError(e);
        }
    }

    static final MethodHandle PLUS_ONE = find("plusOne"), NEGATE = find("negate"), DIVIDE = find("hundredOver"), MIXED = find("mixed");
    static final MethodHandle CONSTANT = new ConstantCallSite(PLUS_ONE).dynamicInvoker();
    static final MutableCallSite MUTABLE_SITE = new MutableCallSite(PLUS_ONE);
    static final VolatileCallSite VOLATILE_SITE = new VolatileCallSite(PLUS_ONE);
    static final SwitchPoint SWITCH = new SwitchPoint();
    static final MethodHandle MUTABLE = MUTABLE_SITE.dynamicInvoker(), VOLATILE = VOLATILE_SITE.dynamicInvoker();
    static final MethodHandle SWITCHED = SWITCH.guardWithTest(PLUS_ONE, NEGATE);
    static final MethodHandle COMBINED = guardWithTest(find("isEven"), filterReturnValue(PLUS_ONE, NEGATE),
            catchException(filterArguments(DIVIDE, 0, PLUS_ONE), ArithmeticException.class, dropArguments(NEGATE, 0, ArithmeticException.class)));
    static final MethodHandle NEW, ADD, COMPARE, TOTAL;

    static {
        try {
            NEW = lookup().findConstructor(Counter.class, methodType(void.class, long.class));
            ADD = lookup().findVirtual(Counter.class, "add", methodType(long.class, int.class));
            COMPARE = lookup().findVirtual(Comparable.class, "compareTo", methodType(int.class, Object.class));
            TOTAL = lookup().findGetter(Counter.class, "total", long.class);
        } catch (ReflectiveOperationException e) {
            throw new AssertionError(e);
        }
    }

    interface Call { long run(int i) throws Throwable; }

    /** The second half of the calls may differ from the first, on which the code was compiled. */
    static void check(String name, Call call) throws Throwable {
        long[] sums = new long[2];
        Set<String> failures = new TreeSet<>();
        for (int i = 0; i < 2 * CALLS; i++) {
            try {
                sums[i / CALLS] += call.run(i);
            } catch (RuntimeException e) {
                failures.add(e.getClass().getSimpleName() + " in " + Arrays.stream(e.getStackTrace())
                        .filter(it -> it.getModuleName() == null).map(it -> it.getLineNumber()).toList());
            }
        }
        System.out.println(name + " " + Arrays.toString(sums) + " " + failures);
    }

    static boolean rarely(int i) { return i >= CALLS && i % 500 == 0; }

    /** The target changes between two calls in one activation. */
    static int retargeting(int i) throws Throwable {
        int before = (int) MUTABLE.invokeExact(i);
        if (rarely(i)) MUTABLE_SITE.setTarget(i % 1000 == 0 ? NEGATE : PLUS_ONE);
        return before * 3 + (int) MUTABLE.invokeExact(i);
    }

    static void retargetedByAnotherThread(String name, CallSite site, java.util.concurrent.Callable<Integer> spin) throws Exception {
        site.setTarget(PLUS_ONE);
        var task = new java.util.concurrent.FutureTask<>(spin);
        Thread spinner = new Thread(task);
        spinner.setDaemon(true);
        spinner.start();
        Thread.sleep(150);
        site.setTarget(NEGATE);
        MutableCallSite.syncAll(new MutableCallSite[] {MUTABLE_SITE});
        System.out.println(name + " spinner got " + task.get(20, java.util.concurrent.TimeUnit.SECONDS));
    }

    static int spinOnMutable() {
        try {
            while ((int) MUTABLE.invokeExact(5) > 0) { }
            return (int) MUTABLE.invokeExact(5);
        } catch (Throwable e) {
            throw new AssertionError(e);
        }
    }

    static int spinOnVolatile() {
        try {
            while ((int) VOLATILE.invokeExact(5) > 0) { }
            return (int) VOLATILE.invokeExact(5);
        } catch (Throwable e) {
            throw new AssertionError(e);
        }
    }

    public static void main(String[] args) throws Throwable {
        Counter plain = new Counter(0), doubler = new Doubler();
        check("constant site", i -> (int) CONSTANT.invokeExact(i));
        check("mutable site", HotCallSites::retargeting);
        check("switch point", i -> {
            if (i == CALLS) SwitchPoint.invalidateAll(new SwitchPoint[] {SWITCH});
            return (int) SWITCHED.invokeExact(i);
        });
        check("varying handle", i -> (int) (i < CALLS || i % 2 == 0 ? PLUS_ONE : NEGATE).invokeExact(i));
        check("combinators", i -> (int) COMBINED.invokeExact(rarely(i) ? -1 : i % 10));
        check("mixed", i -> (long) (double) MIXED.invokeExact((byte) i, 1L << 33, 2.5f, (Object) plain, i * 0.5, (char) -i, i, "text"));
        check("virtual", i -> (long) ADD.invokeExact((Counter) (rarely(i) ? null : i < CALLS ? plain : doubler), 3));
        check("new and getter", i -> (long) TOTAL.invokeExact((Counter) NEW.invokeExact((long) i)));
        check("interface", i -> (int) COMPARE.invoke(rarely(i) ? "text" : doubler, plain));
        check("conversion", i -> (long) PLUS_ONE.invoke(rarely(i) ? (Object) "text" : (Object) i));
        check("throwing target", i -> (int) DIVIDE.invokeExact(rarely(i) ? 0 : 7));
        check("wrong type", i -> (int) (rarely(i) ? ADD : NEGATE).invokeExact(i));
        retargetedByAnotherThread("mutable", MUTABLE_SITE, HotCallSites::spinOnMutable);
        retargetedByAnotherThread("volatile", VOLATILE_SITE, HotCallSites::spinOnVolatile);
    }
}
