// Touching a mapped file beyond its end is an InternalError, however it is touched, and the VM carries on.
import java.lang.invoke.*;
import java.nio.*;
import java.nio.channels.FileChannel;
import java.nio.file.*;

public class TruncatedMapping {
    static final int SIZE = 1 << 16, LOST = 1 << 15;
    static final VarHandle INTS = MethodHandles.byteBufferViewVarHandle(int[].class, ByteOrder.nativeOrder());

    static void attempt(String what, Runnable access) throws InterruptedException {
        try {
            access.run();
            // HotSpot throws late: when the thread next comes back from native code.
            Thread.sleep(1);
            System.out.println(what + ": no error");
        } catch (InternalError e) {
            System.out.println(what + ": " + e.getMessage().startsWith("a fault occurred"));
        }
    }

    public static void main(String[] args) throws Exception {
        Path file = Files.createTempFile("truncated", null);
        try (var channel = FileChannel.open(file, StandardOpenOption.READ, StandardOpenOption.WRITE)) {
            MappedByteBuffer mapped = channel.map(FileChannel.MapMode.READ_WRITE, 0, SIZE);
            mapped.putInt(0, 42);
            channel.truncate(4);
            attempt("get", () -> mapped.getInt(LOST));
            attempt("put", () -> mapped.putLong(LOST + 1, 7));
            attempt("bulk get", () -> mapped.get(LOST, new byte[4096]));
            attempt("bulk put", () -> mapped.put(LOST, new byte[4096]));
            attempt("swapping get", () -> mapped.asIntBuffer().get(LOST / 4, new int[1024]));
            System.gc();
            System.out.println("still there: " + mapped.getInt(0));
            channel.write(ByteBuffer.wrap(new byte[] {9}), LOST);
            System.out.println("grown again: " + mapped.get(LOST) + " " + INTS.compareAndSet(mapped, LOST, 9, 10));
        } finally {
            Files.delete(file);
        }
    }
}
