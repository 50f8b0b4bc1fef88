// Thresholds count their crossings and notify.
// flags: -Xmx64m
import java.lang.management.*;
import java.util.concurrent.*;
import javax.management.*;
import javax.management.openmbean.CompositeData;

public class MemoryThresholds {
    static final int LIMIT = 8 << 20;
    static final BlockingQueue<Notification> NOTES = new LinkedBlockingQueue<>();
    static byte[] data;

    static void expect(MemoryPoolMXBean pool) throws InterruptedException {
        Notification note = NOTES.take();
        var info = MemoryNotificationInfo.from((CompositeData) note.getUserData());
        System.out.println(note.getType() + " " + info.getCount() + " " + info.getPoolName().equals(pool.getName())
                + " " + (info.getUsage().getUsed() >= LIMIT));
    }

    static void hold(int bytes) {
        data = new byte[bytes];
        // Serial may leave dead objects in place for three collections.
        for (int i = 0; i < (bytes == 0 ? 4 : 1); i++) System.gc();
    }

    public static void main(String[] args) throws Exception {
        MemoryPoolMXBean pool = ManagementFactory.getMemoryPoolMXBeans().stream()
                .filter(it -> it.getType() == MemoryType.HEAP && it.isUsageThresholdSupported()).findFirst().get();
        NotificationListener listener = (note, unused) -> NOTES.add(note);
        ((NotificationEmitter) ManagementFactory.getMemoryMXBean()).addNotificationListener(listener, null, null);

        pool.setUsageThreshold(LIMIT);
        for (int round = 0; round < 2; round++) {
            hold(LIMIT);
            expect(pool);
            System.gc();
            hold(0);
            while (pool.isUsageThresholdExceeded()) Thread.sleep(1);
        }
        System.out.println("crossings " + pool.getUsageThresholdCount());
        pool.setUsageThreshold(0);

        hold(LIMIT);
        pool.setCollectionUsageThreshold(LIMIT);
        for (int round = 0; round < 2; round++) {
            System.gc();
            expect(pool);
        }
        System.out.println("exceeded " + pool.isCollectionUsageThresholdExceeded());
        pool.setCollectionUsageThreshold(0);
    }
}
