// With ExplicitGCInvokesConcurrent, System.gc() does all its usual work by a cycle, which the beans count once.
// gc: ConcMarkSweep
// flags: -Xms64m -Xmx64m -Xmn16m -XX:PretenureSizeThreshold=1m -XX:ParallelGCThreads=3
// flags: -XX:+ExplicitGCInvokesConcurrent -XX:+UseCMSInitiatingOccupancyOnly
// flags: -XX:MaxTenuringThreshold=0
import com.sun.management.GarbageCollectionNotificationInfo;
import java.lang.management.*;
import java.lang.ref.WeakReference;
import java.util.concurrent.*;
import javax.management.NotificationEmitter;
import javax.management.openmbean.CompositeData;

public class ExplicitCycle {
    static final String OLD = "CMS Old Gen";
    static final CountDownLatch FINALIZED = new CountDownLatch(1);

    public static class Plugin {}

    static class Mortal {
        @Override @SuppressWarnings("deprecation") protected void finalize() { FINALIZED.countDown(); }
    }

    static Object[] kept;
    static WeakReference<Object> array, plugin;

    static void create() throws Exception {
        byte[] bytes = ExplicitCycle.class.getResourceAsStream("ExplicitCycle$Plugin.class").readAllBytes();
        Class<?> type = new ClassLoader(null) { Class<?> define() { return defineClass(null, bytes, 0, bytes.length); } }.define();
        kept = new Object[] {new byte[20 << 20], type, new Mortal()};
        array = new WeakReference<>(kept[0]);
        plugin = new WeakReference<>(type);
    }

    static void report(String when) {
        System.out.println(when + ": array " + !array.refersTo(null) + ", class " + !plugin.refersTo(null));
    }

    public static void main(String[] args) throws Exception {
        var cms = ManagementFactory.getGarbageCollectorMXBeans().stream().filter(it -> it.getName().equals("ConcurrentMarkSweep")).findAny().get();
        var old = ManagementFactory.getMemoryPoolMXBeans().stream().filter(it -> it.getName().equals(OLD)).findAny().get();
        BlockingQueue<GarbageCollectionNotificationInfo> notices = new LinkedBlockingQueue<>();
        ((NotificationEmitter) cms).addNotificationListener(
                (note, unused) -> notices.add(GarbageCollectionNotificationInfo.from((CompositeData) note.getUserData())), null, null);

        // The first collection promotes them all, so only a cycle can find them dead.
        create();
        System.gc();
        report("kept");
        long unloaded = ManagementFactory.getClassLoadingMXBean().getUnloadedClassCount();
        kept = null;
        System.gc();
        report("dropped");
        System.out.println("finalized: " + FINALIZED.await(30, TimeUnit.SECONDS));
        System.out.println("unloaded: " + (ManagementFactory.getClassLoadingMXBean().getUnloadedClassCount() > unloaded));

        System.out.println("collections: " + cms.getCollectionCount());
        System.out.println("old after the cycle, in tens of MB: " + old.getCollectionUsage().getUsed() / 10_000_000);
        System.out.println("its peak: " + old.getPeakUsage().getUsed() / 10_000_000);
        for (int i = 0; i < 2; i++) {
            var notice = notices.poll(30, TimeUnit.SECONDS);
            var info = notice.getGcInfo();
            System.out.println(info.getId() + ": " + notice.getGcAction() + " (" + notice.getGcCause() + ") "
                    + info.getMemoryUsageBeforeGc().get(OLD).getUsed() / 10_000_000 + "->"
                    + info.getMemoryUsageAfterGc().get(OLD).getUsed() / 10_000_000 + ", threads " + info.get("GcThreadCount"));
        }
    }
}
