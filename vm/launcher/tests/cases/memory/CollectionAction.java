// A collector's notification names its action, its cause and its threads.
// gc: Serial SemiSpace ParNew Parallel ConcMarkSweep MarkSweep MarkCompact StickyImmix G1 LXR
// flags: -Xmx64m -XX:ParallelGCThreads=1
import com.sun.management.GarbageCollectionNotificationInfo;
import java.lang.management.ManagementFactory;
import java.util.concurrent.*;
import javax.management.*;
import javax.management.openmbean.CompositeData;

public class CollectionAction {
    public static void main(String[] args) throws Exception {
        BlockingQueue<Notification> notes = new LinkedBlockingQueue<>();
        for (var collector : ManagementFactory.getGarbageCollectorMXBeans()) {
            ((NotificationEmitter) collector).addNotificationListener((note, unused) -> notes.add(note), null, null);
        }
        System.gc();
        GarbageCollectionNotificationInfo info;
        do {
            // Parallel scavenges first.
            info = GarbageCollectionNotificationInfo.from((CompositeData) notes.take().getUserData());
        } while (info.getGcAction().equals("end of minor GC"));
        System.out.println(info.getGcAction() + ", " + info.getGcCause() + ", " + info.getGcInfo().get("GcThreadCount"));
    }
}
