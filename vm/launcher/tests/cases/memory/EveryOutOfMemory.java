// Each way of running out of memory has HotSpot's message, and a trace that leads to the program.
// javac: -XDignore.symbol.file
// flags: -Xmx32m -XX:MaxDirectMemorySize=2m
import java.nio.ByteBuffer;
import java.util.*;
import sun.misc.Unsafe;

public class EveryOutOfMemory {
    static final List<Object> kept = new ArrayList<>();

    interface Action { void run() throws Exception; }

    static void exhaust(Action action) throws Exception {
        try {
            while (true) action.run();
        } catch (OutOfMemoryError e) {
            kept.clear();
            System.gc();
            boolean traced = Arrays.stream(e.getStackTrace()).anyMatch(frame -> frame.getMethodName().equals("exhaust"));
            System.out.println(e.getMessage() + "; traced " + traced);
        }
    }

    public static void main(String[] args) throws Exception {
        var field = Unsafe.class.getDeclaredField("theUnsafe");
        field.setAccessible(true);
        Unsafe unsafe = (Unsafe) field.get(null);
        exhaust(() -> kept.add(new long[10_000]));
        exhaust(() -> kept.add(new byte[Integer.MAX_VALUE - 1]));
        exhaust(() -> kept.add(ByteBuffer.allocateDirect(1 << 20)));
        exhaust(() -> unsafe.allocateMemory(1L << 50));
    }
}
