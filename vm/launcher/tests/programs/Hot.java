import com.sun.management.HotSpotDiagnosticMXBean;
import java.lang.management.ManagementFactory;
import java.lang.management.MemoryPoolMXBean;
import java.lang.management.MemoryType;
import java.util.Arrays;

/** Makes methods hot, and reports on the compiler. The first argument says how. */
public class Hot {
    static final int CALLS = 20_000;

    Object next;

    static int square(int n) {
        return n * n;
    }

    static long square(long n) {
        return n * n;
    }

    static synchronized int guarded(int n) {
        try {
            return 100 / n;
        } catch (ArithmeticException never) {
            return 0;
        }
    }

    static Hot make() {
        return new Hot();
    }

    void link() {
        next = make();
    }

    static int turn(int n) {
        return n < CALLS ? 1 : 2;
    }

    static long loop() {
        long sum = 0;
        for (int i = 0; i < 50 * CALLS; i++) sum += i;
        return sum;
    }

    static long calls(int count) {
        long sum = 0;
        for (int i = 1; i <= count; i++) {
            sum += square(i) + square((long) i) + guarded(i) + turn(i);
            make().link();
        }
        return sum;
    }

    record Point(int x, int y) {
        synchronized Point plus(Point other) {
            return new Point(x + other.x, y + other.y);
        }
    }

    static int points(int n) {
        int sum = 0;
        for (int i = 0; i < n; i++) sum += new Point(i, n).plus(new Point(1, 2)).x();
        return sum;
    }

    /** The bytes that a thousand turns allocate, once they are hot. */
    static long allocated() {
        var threads = (com.sun.management.ThreadMXBean) ManagementFactory.getThreadMXBean();
        for (int i = 0; i < CALLS; i++) points(10);
        threads.getCurrentThreadAllocatedBytes();
        long before = threads.getCurrentThreadAllocatedBytes();
        points(1000);
        return threads.getCurrentThreadAllocatedBytes() - before;
    }

    static void beans() {
        var compiler = ManagementFactory.getCompilationMXBean();
        System.out.println(compiler == null ? "no compiler" : compiler.getName());
        if (compiler != null && compiler.getTotalCompilationTime() < 0) throw new AssertionError("negative time");
        long pools = 0;
        for (MemoryPoolMXBean pool : ManagementFactory.getMemoryPoolMXBeans()) {
            if (pool.getType() == MemoryType.NON_HEAP) pools += pool.getUsage().getUsed();
            if (!pool.getName().equals("CodeCache")) continue;
            long used = pool.getUsage().getUsed();
            System.out.println(pool.getType() + " " + Arrays.toString(pool.getMemoryManagerNames()));
            boolean isWithinPeak = used <= pool.getPeakUsage().getUsed();
            System.out.println(used + " of " + pool.getUsage().getMax() + ", " + isWithinPeak);
        }
        long total = ManagementFactory.getMemoryMXBean().getNonHeapMemoryUsage().getUsed();
        System.out.println("in the total: " + (total >= pools));
    }

    public static void main(String[] args) {
        switch (args[0]) {
            case "calls" -> System.out.println(calls(Integer.parseInt(args[1])));
            case "loop" -> System.out.println(loop());
            case "points" -> System.out.println(allocated());
            case "pid" -> {
                calls(CALLS);
                System.out.print(ProcessHandle.current().pid());
            }
            case "beans" -> {
                calls(CALLS);
                System.gc();
                beans();
            }
            case "flags" -> {
                var bean = ManagementFactory.getPlatformMXBean(HotSpotDiagnosticMXBean.class);
                for (int i = 1; i < args.length; i++) System.out.print(bean.getVMOption(args[i]).getValue() + " ");
            }
            default -> throw new IllegalArgumentException(args[0]);
        }
    }
}
