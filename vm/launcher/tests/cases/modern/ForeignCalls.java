// flags: -Xmx64m --enable-native-access=ALL-UNNAMED
// jdk: 25
import static java.lang.foreign.ValueLayout.*;

import java.lang.foreign.*;
import java.lang.invoke.*;
import java.util.concurrent.atomic.AtomicBoolean;

/** Every way in which the ABI passes a value, down to the C library, and down and up again through a stub. */
public class ForeignCalls {
    static final Linker LINKER = Linker.nativeLinker();

    static MethodHandle libc(String name, FunctionDescriptor type, Linker.Option... options) {
        return LINKER.downcallHandle(LINKER.defaultLookup().findOrThrow(name), type, options);
    }

    static MethodHandle roundTrip(String name, FunctionDescriptor type) throws Exception {
        return LINKER.downcallHandle(stub(name, type), type);
    }

    static MemorySegment stub(String name, FunctionDescriptor type) throws Exception {
        return LINKER.upcallStub(MethodHandles.lookup().findStatic(ForeignCalls.class, name, type.toMethodType()), type, Arena.ofAuto());
    }

    static double many(byte a, short b, char c, int d, long e, boolean f, int g, long h, float i, double j, double k, double l,
            double m, double n, double o, double p, float q, double r) {
        System.gc();
        return a + b + c + d + e + (f ? 1 : 0) + g + h + i + j + k + l + m + n + o + p + q * 1000 + r * 100000;
    }

    static MemorySegment same(MemorySegment struct) {
        return struct;
    }

    static byte negate(byte value) {
        return (byte) -value;
    }

    static MemorySegment onNativeThread(MemorySegment argument) {
        System.out.println("a thread of C's: daemon " + Thread.currentThread().isDaemon());
        return MemorySegment.ofAddress(argument.address() + 1);
    }

    public static void main(String[] args) throws Throwable {
        try (Arena arena = Arena.ofConfined()) {
            var buffer = arena.allocate(200);
            var snprintf = libc("snprintf", FunctionDescriptor.of(JAVA_INT, ADDRESS, JAVA_LONG, ADDRESS, JAVA_INT, JAVA_DOUBLE,
                    ADDRESS, JAVA_LONG, JAVA_INT, JAVA_DOUBLE), Linker.Option.firstVariadicArg(3));
            int length = (int) snprintf.invokeExact(buffer, 200L, arena.allocateFrom("%d %.2f %s %ld %d %.1f"), -7, 2.5,
                    arena.allocateFrom("text"), 1L << 40, 9, -0.5);
            System.out.println(length + " " + buffer.getString(0));

            var quotient = MemoryLayout.structLayout(JAVA_LONG, JAVA_LONG);
            var divided = (MemorySegment) libc("ldiv", FunctionDescriptor.of(quotient, JAVA_LONG, JAVA_LONG)).invoke(arena, 47L, 5L);
            System.out.println(divided.get(JAVA_LONG, 0) + " " + divided.get(JAVA_LONG, 8));

            var state = arena.allocate(Linker.Option.captureStateLayout());
            var close = libc("close", FunctionDescriptor.of(JAVA_INT, JAVA_INT), Linker.Option.captureCallState("errno"));
            System.out.println((int) close.invokeExact(state, -1) + " errno " + state.get(JAVA_INT, 0));

            var strlen = libc("strlen", FunctionDescriptor.of(JAVA_LONG, ADDRESS), Linker.Option.critical(true));
            long total = 0;
            for (int i = 0; i < 20_000; i++) total += (long) strlen.invokeExact(MemorySegment.ofArray("in the heap\0".getBytes()).asSlice(i % 4));
            System.out.println(total);

            var wide = FunctionDescriptor.of(JAVA_DOUBLE, JAVA_BYTE, JAVA_SHORT, JAVA_CHAR, JAVA_INT, JAVA_LONG, JAVA_BOOLEAN, JAVA_INT,
                    JAVA_LONG, JAVA_FLOAT, JAVA_DOUBLE, JAVA_DOUBLE, JAVA_DOUBLE, JAVA_DOUBLE, JAVA_DOUBLE, JAVA_DOUBLE, JAVA_DOUBLE,
                    JAVA_FLOAT, JAVA_DOUBLE);
            System.out.println(roundTrip("many", wide).invoke((byte) -1, (short) -2, '\uffff', 4, 5L, true, -7, 8L, .5f, 1., 2., 3., 4., 5., 6., 7., 8f, 9.));
            System.out.println(roundTrip("negate", FunctionDescriptor.of(JAVA_BYTE, JAVA_BYTE)).invoke((byte) 5));

            for (var layout : new MemoryLayout[] {
                MemoryLayout.structLayout(JAVA_BYTE, JAVA_BYTE, JAVA_BYTE), MemoryLayout.structLayout(JAVA_FLOAT, JAVA_FLOAT, JAVA_FLOAT),
                MemoryLayout.structLayout(JAVA_LONG, JAVA_DOUBLE), MemoryLayout.structLayout(JAVA_DOUBLE, JAVA_INT, JAVA_INT),
                MemoryLayout.structLayout(JAVA_DOUBLE, JAVA_DOUBLE), quotient, MemoryLayout.structLayout(MemoryLayout.sequenceLayout(9, JAVA_INT)),
            }) {
                var sent = arena.allocate(layout);
                for (int i = 0; i < sent.byteSize(); i++) sent.set(JAVA_BYTE, i, (byte) (i + 1));
                var back = (MemorySegment) roundTrip("same", FunctionDescriptor.of(layout, layout)).invoke(arena, sent);
                System.out.println(layout + " " + back.mismatch(sent));
            }

            var thread = arena.allocate(JAVA_LONG);
            var start = stub("onNativeThread", FunctionDescriptor.of(ADDRESS, ADDRESS));
            libc("pthread_create", FunctionDescriptor.of(JAVA_INT, ADDRESS, ADDRESS, ADDRESS, JAVA_LONG)).invoke(thread, MemorySegment.NULL, start, 41L);
            libc("pthread_join", FunctionDescriptor.of(JAVA_INT, JAVA_LONG, ADDRESS)).invoke(thread.get(JAVA_LONG, 0), thread);
            System.out.println(thread.get(JAVA_LONG, 0) + " " + start.scope().isAlive());
        }

        // So large that freeing it unmaps it.
        for (int round = 0; round < 3; round++) {
            Arena shared = Arena.ofShared();
            MemorySegment memory = shared.allocate(40 << 20);
            var isHot = new AtomicBoolean();
            Thread reader = Thread.ofPlatform().start(() -> {
                try {
                    for (long sum = 0, pass = 0; sum == 0; isHot.set(++pass > 1)) {
                        for (int i = 0; i < 1 << 20; i++) sum += memory.getAtIndex(JAVA_INT, i);
                    }
                } catch (IllegalStateException e) {
                    System.out.println("closed under the loop");
                }
            });
            while (!isHot.get()) Thread.sleep(1);
            shared.close();
            reader.join();
        }
    }
}
