// flags: --add-opens java.management/sun.management=ALL-UNNAMED --add-opens java.management/sun.management.counter=ALL-UNNAMED
// The JDK's internal beans find this VM's counters, and figures that move. The last cause holds only while no cycle follows.
// gc: Serial SemiSpace
import java.lang.management.ManagementFactory;
import java.util.List;
import javax.management.MBeanServer;
import javax.management.ObjectName;

public class InternalBeans {
    static final MBeanServer SERVER = ManagementFactory.getPlatformMBeanServer();

    static Object read(String bean, String attribute) throws Exception {
        return SERVER.getAttribute(new ObjectName("sun.management:type=Hotspot" + bean), attribute);
    }

    static Object counter(String bean, String attribute, String name) throws Exception {
        Class<?> type = Class.forName("sun.management.counter.Counter");
        for (Object counter : (List<?>) read(bean, attribute)) {
            if (type.getMethod("getName").invoke(counter).equals(name)) return type.getMethod("getValue").invoke(counter);
        }
        throw new AssertionError(name);
    }

    public static void main(String[] args) throws Exception {
        SERVER.createMBean("sun.management.HotspotInternal", null);
        long safepoints = (long) read("Runtime", "SafepointCount");
        System.gc();
        System.out.println((long) read("Runtime", "SafepointCount") > safepoints);
        System.out.println(counter("Runtime", "InternalRuntimeCounters", "sun.rt.javaCommand"));
        System.out.println(counter("Memory", "InternalMemoryCounters", "sun.gc.lastCause"));
        System.out.println((long) counter("Threading", "InternalThreadingCounters", "java.threads.live") > 0);
        System.out.println((long) read("ClassLoading", "LoadedClassSize") > 0);
        System.out.println((int) read("Compilation", "CompilerThreadCount") > 0);
    }
}
