// One bean notifies of each pause by its name, and another of the whole cycle.
// gc: Shenandoah
// flags: -Xms256m -Xmx256m
import com.sun.management.GarbageCollectionNotificationInfo;
import java.lang.management.ManagementFactory;
import java.util.concurrent.*;
import javax.management.*;
import javax.management.openmbean.CompositeData;

public class CycleActions {
    public static void main(String[] args) throws Exception {
        BlockingQueue<Notification> notes = new LinkedBlockingQueue<>();
        for (var collector : ManagementFactory.getGarbageCollectorMXBeans()) {
            ((NotificationEmitter) collector).addNotificationListener((note, unused) -> notes.add(note), null, null);
        }
        System.gc();
        for (boolean isFirst = true; ; isFirst = false) {
            var info = GarbageCollectionNotificationInfo.from((CompositeData) notes.take().getUserData());
            boolean isLast = info.getGcName().endsWith("Cycles");
            if (isFirst || isLast) System.out.println(info.getGcName() + ", " + info.getGcAction() + ", " + info.getGcCause());
            if (isLast) return;
        }
    }
}
