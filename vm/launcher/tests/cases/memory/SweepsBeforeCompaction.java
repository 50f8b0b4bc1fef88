// With CMSFullGCsBeforeCompaction=2 the first two full collections only sweep, and all later ones compact.
// gc: ConcMarkSweep
// flags: -Xms12m -Xmx12m -Xmn2m -XX:PretenureSizeThreshold=512k
// flags: -XX:+UseCMSInitiatingOccupancyOnly -XX:CMSInitiatingOccupancyFraction=100 -XX:CMSFullGCsBeforeCompaction=2
import java.lang.ref.WeakReference;
import java.util.Arrays;
import sun.misc.Unsafe;

public class SweepsBeforeCompaction {
    static final Unsafe UNSAFE = unsafe();
    static final byte[][] ARRAYS = new byte[6][];

    static Unsafe unsafe() {
        try {
            var field = Unsafe.class.getDeclaredField("theUnsafe");
            field.setAccessible(true);
            return (Unsafe) field.get(null);
        } catch (ReflectiveOperationException e) {
            throw new AssertionError(e);
        }
    }

    /** The compressed reference to the last array, which lies above the others. */
    static int place() {
        return UNSAFE.getInt(ARRAYS, Unsafe.ARRAY_OBJECT_BASE_OFFSET + 4L * (ARRAYS.length - 1));
    }

    static byte[] sink;

    /** Drops an array, and fills the old generation with garbage until a collection has freed it. */
    static void collect(int index) {
        var dropped = new WeakReference<>(ARRAYS[index]);
        ARRAYS[index] = null;
        while (!dropped.refersTo(null)) sink = new byte[1 << 20];
    }

    public static void main(String[] args) {
        for (int i = 0; i < ARRAYS.length; i++) ARRAYS[i] = new byte[1 << 20];
        boolean[] moved = new boolean[ARRAYS.length - 1];
        for (int i = 0; i < moved.length; i++) {
            int before = place();
            collect(i);
            moved[i] = place() != before;
        }
        System.out.println("moved: " + Arrays.toString(moved));
    }
}
