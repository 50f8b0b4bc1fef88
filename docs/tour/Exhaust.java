import java.lang.reflect.Proxy;
import java.nio.ByteBuffer;
import java.util.LinkedList;
import java.util.List;
import java.util.concurrent.locks.LockSupport;

/** Runs out of the kind of memory that its argument names. */
public class Exhaust {
    static List<Object> kept = new LinkedList<>();

    static Object more(String kind) {
        return switch (kind) {
            case "heap" -> new byte[1 << 20];
            case "slowly" -> new String(new char[100]).length();
            case "array" -> new byte[Integer.MAX_VALUE];
            case "classes" -> Proxy.newProxyInstance(new ClassLoader() {}, new Class<?>[] {List.class}, (a, b, c) -> null);
            case "direct" -> ByteBuffer.allocateDirect(1 << 20);
            case "threads" -> {
                Thread thread = new Thread(null, LockSupport::park, "idle", 256 << 20);
                thread.setDaemon(true);
                thread.start();
                yield thread;
            }
            default -> throw new IllegalArgumentException(kind);
        };
    }

    public static void main(String[] args) {
        try {
            while (true) kept.add(more(args[0]));
        } catch (OutOfMemoryError error) {
            kept = null;
            System.out.println(error);
        }
    }
}
