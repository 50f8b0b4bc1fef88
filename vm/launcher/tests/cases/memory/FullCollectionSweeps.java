// Without UseCMSCompactAtFullCollection nothing old moves, until only that would avoid OutOfMemoryError.
// gc: ConcMarkSweep
// flags: -Xms12m -Xmx12m -Xmn2m -XX:PretenureSizeThreshold=512k
// flags: -XX:+UseCMSInitiatingOccupancyOnly -XX:CMSInitiatingOccupancyFraction=100 -XX:-UseCMSCompactAtFullCollection
import java.lang.ref.WeakReference;
import sun.misc.Unsafe;

public class FullCollectionSweeps {
    static final Unsafe UNSAFE = unsafe();
    static final byte[][] ARRAYS = new byte[8][];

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

    public static void main(String[] args) {
        for (int i = 0; i < ARRAYS.length; i++) ARRAYS[i] = new byte[1 << 20];
        var first = new WeakReference<>(ARRAYS[0]);
        for (int i = 0; i < ARRAYS.length; i += 2) ARRAYS[i] = null;
        int before = place();
        System.gc();
        boolean isFreed = first.refersTo(null), movedAtFirst = place() != before;
        ARRAYS[0] = new byte[4 << 20];
        boolean movedAtLast = place() != before;
        System.out.println("System.gc(): freed " + isFreed + ", moved " + movedAtFirst);
        System.out.println("an array larger than any hole: moved " + movedAtLast);
    }
}
