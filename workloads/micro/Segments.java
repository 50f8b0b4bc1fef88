// jdk: 25
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.*;
import java.lang.invoke.MethodHandle;
import java.nio.*;
import java.util.function.LongSupplier;

/** Prints the nanoseconds to write and read an int in a direct buffer and in segments, and those of a downcall. */
public class Segments {
    static final int COUNT = 1 << 14;
    static final Linker LINKER = Linker.nativeLinker();
    static final MethodHandle LABS =
            LINKER.downcallHandle(LINKER.defaultLookup().findOrThrow("labs"), FunctionDescriptor.of(JAVA_LONG, JAVA_LONG));
    static long sink;

    static long inBuffer(ByteBuffer buffer) {
        long sum = 0;
        for (int i = 0; i < COUNT; i++) buffer.putInt(4 * i, i);
        for (int i = 0; i < COUNT; i++) sum += buffer.getInt(4 * i);
        return sum;
    }

    static long inSegment(MemorySegment segment) {
        long sum = 0;
        for (int i = 0; i < COUNT; i++) segment.setAtIndex(JAVA_INT, i, i);
        for (int i = 0; i < COUNT; i++) sum += segment.getAtIndex(JAVA_INT, i);
        return sum;
    }

    static long downcalls() {
        long sum = 0;
        try {
            for (int i = 0; i < COUNT; i++) sum += (long) LABS.invokeExact((long) -i);
        } catch (Throwable e) {
            throw new AssertionError(e);
        }
        return sum;
    }

    static void time(String name, LongSupplier job) {
        long best = Long.MAX_VALUE;
        for (long end = System.nanoTime() + 1_500_000_000; System.nanoTime() < end; ) {
            long start = System.nanoTime();
            sink += job.getAsLong();
            best = Math.min(best, System.nanoTime() - start);
        }
        System.out.printf("%s %.2f ns%n", name, (double) best / COUNT);
    }

    public static void main(String[] args) {
        ByteBuffer buffer = ByteBuffer.allocateDirect(4 * COUNT).order(ByteOrder.nativeOrder());
        time("buffer", () -> inBuffer(buffer));
        try (Arena confined = Arena.ofConfined(); Arena shared = Arena.ofShared()) {
            MemorySegment own = confined.allocate(JAVA_INT, COUNT), common = shared.allocate(JAVA_INT, COUNT);
            time("confined", () -> inSegment(own));
            time("shared", () -> inSegment(common));
        }
        time("downcall", Segments::downcalls);
    }
}
