// Hot code that touches a mapped file beyond its end gets an InternalError, each time, and works again afterwards.
import java.nio.*;
import java.nio.channels.FileChannel;
import java.nio.file.*;
import java.util.*;
import java.util.function.IntConsumer;

public class HotTruncatedMapping {
    static final int SIZE = 1 << 18, LOST = 1 << 17;
    static final Object LOCK = new Object();
    static long sum;

    static boolean faults(IntConsumer access, int at) {
        try {
            access.accept(at);
            // HotSpot throws late: when the thread next comes back from the VM, as it does to make this array.
            sum += new int[1][1].length;
            return false;
        } catch (InternalError e) {
            return e.getMessage().startsWith("a fault occurred");
        }
    }

    public static void main(String[] args) throws Exception {
        Path file = Files.createTempFile("truncated", null);
        try (var channel = FileChannel.open(file, StandardOpenOption.READ, StandardOpenOption.WRITE)) {
            MappedByteBuffer mapped = channel.map(FileChannel.MapMode.READ_WRITE, 0, SIZE);
            byte[] bytes = new byte[64];
            Map<String, IntConsumer> accesses = new LinkedHashMap<>();
            accesses.put("get byte", at -> sum += mapped.get(at));
            accesses.put("get long", at -> sum += mapped.getLong(at));
            accesses.put("put int", at -> mapped.putInt(at, 42));
            accesses.put("bulk get", at -> mapped.get(at, bytes));
            // HotSpot crashes on this one.
            accesses.put("checksum", at -> new java.util.zip.CRC32C().update(mapped.slice(at, 64)));
            accesses.put("in a lock", at -> { synchronized (LOCK) { sum += mapped.getShort(at); } });
            for (IntConsumer access : accesses.values()) {
                for (int i = 0; i < 30_000; i++) access.accept(LOST);
            }
            channel.truncate(4096);
            for (var access : accesses.entrySet()) {
                int lost = 0, kept = 0;
                for (int i = 0; i < 5; i++) {
                    if (faults(access.getValue(), LOST)) lost++;
                    if (faults(access.getValue(), 0)) kept++;
                }
                System.out.println(access.getKey() + ": faults past the end " + lost + ", before it " + kept);
            }
            System.gc();
            System.out.println("still there " + mapped.getInt(0) + ", locked " + Thread.holdsLock(LOCK));
        } finally {
            Files.delete(file);
        }
    }
}
