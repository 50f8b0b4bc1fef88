// A full collection that takes over from a cycle loses nothing, and later cycles still run to their end.
// gc: ConcMarkSweep
// flags: -Xms20m -Xmx20m -Xmn10m -XX:PretenureSizeThreshold=1m -Xlog:gc:gc.log
// flags: -XX:CMSInitiatingOccupancyFraction=0 -XX:CMSWaitDuration=1
import java.nio.file.*;

public class ConcurrentModeFailure {
    record Node(int value, Node next) {}

    static Node list;
    static byte[] sink;

    static String log() throws Exception {
        return Files.readString(Path.of("gc.log"));
    }

    static boolean hasRecovered(String log) {
        return log.lastIndexOf("Concurrent Reset") > log.lastIndexOf("Concurrent mode failure");
    }

    public static void main(String[] args) throws Exception {
        // A list can only be marked by one thread, so each cycle is long.
        for (int i = 1; i <= 100_000; i++) list = new Node(i, list);
        for (int round = 0; round < 500 && !log().contains("Concurrent mode failure"); round++) {
            for (int i = 0; i < 3; i++) {
                sink = null;
                sink = new byte[4 << 20];
            }
            Thread.sleep(round % 4);
        }
        System.out.println("a cycle failed: " + log().contains("Concurrent mode failure"));

        for (int tries = 0; tries < 3000 && !hasRecovered(log()); tries++) Thread.sleep(10);
        System.out.println("a later one ended: " + hasRecovered(log()));
        long sum = 0;
        for (Node node = list; node != null; node = node.next) sum += node.value;
        System.out.println("sum " + sum);
    }
}
