// Unsafe in hot code reaches the same memory as fields and elements do, on the heap and off it, while objects move.
// flags: -Xmn2m
import java.util.function.IntToLongFunction;
import sun.misc.Unsafe;

public class HotUnsafe {
    static final Unsafe UNSAFE;
    static final long NUMBER, WIDE, REFERENCE, FLAG, STATIC;
    static final Object STATIC_BASE;
    static final long BYTES = Unsafe.ARRAY_BYTE_BASE_OFFSET, LONGS = Unsafe.ARRAY_LONG_BASE_OFFSET;

    int number = 5;
    long wide;
    boolean flag;
    Object reference;
    static int counter;
    static Object garbage;

    static {
        try {
            var field = Unsafe.class.getDeclaredField("theUnsafe");
            field.setAccessible(true);
            UNSAFE = (Unsafe) field.get(null);
            NUMBER = UNSAFE.objectFieldOffset(HotUnsafe.class.getDeclaredField("number"));
            WIDE = UNSAFE.objectFieldOffset(HotUnsafe.class.getDeclaredField("wide"));
            FLAG = UNSAFE.objectFieldOffset(HotUnsafe.class.getDeclaredField("flag"));
            REFERENCE = UNSAFE.objectFieldOffset(HotUnsafe.class.getDeclaredField("reference"));
            STATIC = UNSAFE.staticFieldOffset(HotUnsafe.class.getDeclaredField("counter"));
            STATIC_BASE = UNSAFE.staticFieldBase(HotUnsafe.class.getDeclaredField("counter"));
        } catch (ReflectiveOperationException e) {
            throw new AssertionError(e);
        }
    }

    static void check(String name, IntToLongFunction call) {
        long digest = 0;
        for (int i = 0; i < 30_000; i++) digest = digest * 31 + call.applyAsLong(i);
        System.out.println(name + " " + digest);
    }

    static long fields(HotUnsafe it, int i) {
        long sum = it.number;
        UNSAFE.putInt(it, NUMBER, i);
        sum += it.number;
        it.wide = sum << 30;
        sum += UNSAFE.getLong(it, WIDE);
        it.wide = 1;
        UNSAFE.putBoolean(it, FLAG, i % 3 == 0);
        counter = i;
        UNSAFE.getAndAddInt(STATIC_BASE, STATIC, 7);
        return sum + counter + (it.flag ? 1 : 0);
    }

    static long atomics(HotUnsafe it, int i) {
        it.number = i;
        long sum = UNSAFE.compareAndSwapInt(it, NUMBER, i & ~1, -i) ? 1 : 0;
        sum += it.number + UNSAFE.getAndSetLong(it, WIDE, (long) i << 32) + UNSAFE.getAndAddLong(it, WIDE, -1);
        UNSAFE.putOrderedInt(it, NUMBER, 3);
        return sum + it.wide + UNSAFE.getIntVolatile(it, NUMBER);
    }

    /** Stores of one width, and unaligned loads of others. The base is null for memory off the heap. */
    static long widths(Object base, long at, int i) {
        UNSAFE.putLong(base, at, i * 0x8182838485868788L);
        UNSAFE.putDouble(base, at + 8, -i);
        long sum = UNSAFE.getInt(base, at + 3);
        UNSAFE.putByte(base, at + 4, (byte) i);
        UNSAFE.putShort(base, at + 7, (short) -i);
        sum += UNSAFE.getInt(base, at + 3) + UNSAFE.getByte(base, at + 1) + UNSAFE.getShort(base, at + 5) + UNSAFE.getChar(base, at + 7);
        UNSAFE.putFloat(base, at + 2, i);
        return sum + UNSAFE.getLong(base, at + 1) + (long) UNSAFE.getFloat(base, at + 2) + UNSAFE.getLong(base, at + 8);
    }

    /** The array may move between the two accesses, so their common address cannot be kept. */
    static long acrossAllocation(int i) {
        long[] young = new long[4];
        UNSAFE.putLong(young, LONGS + 8 * (i & 3), i);
        garbage = new byte[1000];
        return UNSAFE.getAndAddLong(young, LONGS + 8 * (i & 3), 5) + young[i & 3];
    }

    static long youngInOld(HotUnsafe old, int i) {
        Object previous = UNSAFE.getObject(old, REFERENCE), fresh = new int[] {i};
        switch (i % 4) {
            case 0 -> UNSAFE.putObject(old, REFERENCE, fresh);
            case 1 -> UNSAFE.putObjectVolatile(old, REFERENCE, fresh);
            case 2 -> UNSAFE.compareAndSwapObject(old, REFERENCE, previous, fresh);
            default -> previous = UNSAFE.getAndSetObject(old, REFERENCE, fresh);
        }
        garbage = new byte[1000];
        return ((int[]) previous)[0] + ((int[]) old.reference)[0];
    }

    static long bulk(byte[] bytes, long address, int i) {
        bytes[2] = (byte) i;
        UNSAFE.setMemory(address, 16, (byte) ~i);
        UNSAFE.copyMemory(bytes, BYTES, null, address + 4, 5);
        UNSAFE.copyMemory(null, address + 1, bytes, BYTES, 12);
        return bytes[2] * 1000 + bytes[5] + UNSAFE.getLong(address);
    }

    static long unconstructed() {
        try {
            return ((HotUnsafe) UNSAFE.allocateInstance(HotUnsafe.class)).number + 1;
        } catch (InstantiationException e) {
            throw new AssertionError(e);
        }
    }

    public static void main(String[] args) {
        HotUnsafe it = new HotUnsafe();
        it.reference = new int[1];
        byte[] bytes = new byte[16];
        long address = UNSAFE.allocateMemory(16);
        System.gc();
        check("fields", i -> fields(it, i));
        check("atomics", i -> atomics(it, i));
        check("on the heap", i -> bytes[4] + widths(bytes, BYTES, i) + bytes[4]);
        check("off the heap", i -> widths(null, address, i) + UNSAFE.getByte(address + 4));
        check("either", i -> i % 2 == 0 ? widths(bytes, BYTES, i) : widths(null, address, i));
        check("across allocation", HotUnsafe::acrossAllocation);
        check("young in old", i -> youngInOld(it, i));
        check("bulk", i -> bulk(bytes, address, i));
        check("unconstructed", i -> unconstructed());
        UNSAFE.freeMemory(address);
    }
}
