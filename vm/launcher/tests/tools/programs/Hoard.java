import com.sun.management.HotSpotDiagnosticMXBean;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.net.URL;
import java.net.URLClassLoader;
import java.util.stream.LongStream;

/** Makes a heap of known contents. Each argument is then "exhaust", or a file to dump to: live, if its name says so. */
public class Hoard {
    static class Base { int serial; }

    static final class Item extends Base {
        boolean flag = true;
        byte tiny = -2;
        char letter = '\u20ac';
        short small = -3;
        long large = 0x0102030405060708L;
        float single = 1.5f;
        double real = -2.5;
        Item next;
    }

    static final class Junk {}

    static final class Local {}

    public static final class Plugin {}

    static Item items;
    static int answer = 42;
    static long[] numbers = LongStream.range(0, 300_000).toArray();
    static Item[] sparse = new Item[200_000];
    static Object plugin;
    static volatile Object sink;

    public static void main(String[] arguments) throws Exception {
        HotSpotDiagnosticMXBean bean = ManagementFactory.getPlatformMXBean(HotSpotDiagnosticMXBean.class);
        for (int i = 0; i < 1000; i++) {
            Item item = new Item();
            item.serial = i;
            item.next = items;
            items = item;
        }
        sparse[sparse.length - 1] = items;
        plugin = newPlugin();
        newPlugin();
        for (int i = 0; i < 500; i++) sink = new Junk();
        sink = null;

        Local local = new Local();
        for (String argument : arguments) {
            try {
                if (argument.equals("exhaust")) sink = new byte[1 << 30];
                else bean.dumpHeap(argument, argument.contains("live"));
            } catch (OutOfMemoryError | IOException error) {
                System.out.println("caught " + error);
            }
        }
        sink = local;
    }

    static Object newPlugin() throws Exception {
        URL[] path = { Hoard.class.getProtectionDomain().getCodeSource().getLocation() };
        return new URLClassLoader(path, null).loadClass("Hoard$Plugin").getConstructor().newInstance();
    }
}
