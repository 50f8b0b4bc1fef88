import java.nio.ByteOrder;
import java.nio.LongBuffer;
import jdk.internal.perf.Perf;

/** Makes counters as the class library does, and some that must be refused. */
public class Tally {
    static final int CONSTANT = 1, RISING = 2, EVENTS = 4, STRING = 5;

    public static void main(String[] arguments) throws Exception {
        Perf perf = Perf.getPerf();
        LongBuffer count = perf.createLong("test.count", RISING, EVENTS, 5).order(ByteOrder.nativeOrder()).asLongBuffer();
        count.put(0, count.get(0) + 2);
        perf.createString("test.address", CONSTANT, STRING, "somewhere");
        expectRefusal(() -> perf.createLong("test.count", RISING, EVENTS, 0));
        expectRefusal(() -> perf.createLong("test.units", RISING, 99, 0));
        expectRefusal(() -> perf.createString("test.rising", RISING, STRING, "text"));
        // More than the file has room for.
        for (int i = 0; i < 2000; i++) perf.createLong("test.many." + i, RISING, EVENTS, i);
        System.out.println("ready");
        System.in.read();
    }

    static void expectRefusal(Runnable creation) {
        try {
            creation.run();
        } catch (IllegalArgumentException expected) {
            return;
        }
        throw new AssertionError("it was not refused");
    }
}
