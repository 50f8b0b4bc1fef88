// An explicit cycle begins with one young collection, and CMSScavengeBeforeRemark adds another.
// gc: ConcMarkSweep
// flags: -Xms64m -Xmx64m -Xmn32m -XX:+UseCMSInitiatingOccupancyOnly
// flags: -XX:+ExplicitGCInvokesConcurrent -XX:+CMSScavengeBeforeRemark
import java.lang.management.ManagementFactory;

public class ScavengeBeforeRemark {
    public static void main(String[] args) {
        for (int round = 0; round < 2; round++) {
            System.gc();
            for (var collector : ManagementFactory.getGarbageCollectorMXBeans()) {
                System.out.println(collector.getName() + " " + collector.getCollectionCount());
            }
        }
    }
}
