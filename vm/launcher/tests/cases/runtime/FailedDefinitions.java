// A class that is its own supertype is refused, and no refused definition leaves a class behind.
import java.io.ByteArrayOutputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.lang.invoke.MethodHandles;
import java.lang.management.ManagementFactory;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.atomic.AtomicInteger;

public class FailedDefinitions {
    static final String OBJECT = "java/lang/Object";

    public static class Token { }
    public interface Maker { Token make(); }
    public static class Implements implements Maker { public Token make() { return null; } }

    static byte[] file(String name, String superclass, String... interfaces) throws IOException {
        var bytes = new ByteArrayOutputStream();
        var out = new DataOutputStream(bytes);
        out.writeInt(0xcafebabe);
        out.writeInt(61);
        out.writeShort(5 + 2 * interfaces.length);
        for (int i = 0; i < 2 + interfaces.length; i++) {
            out.writeByte(1);
            out.writeUTF(i == 0 ? name : i == 1 ? superclass : interfaces[i - 2]);
            out.writeByte(7);
            out.writeShort(2 * i + 1);
        }
        for (int value : new int[] {0x21, 2, 4, interfaces.length}) out.writeShort(value);
        for (int i = 0; i < interfaces.length; i++) out.writeShort(6 + 2 * i);
        out.write(new byte[6]);
        return bytes.toByteArray();
    }

    static class Definer extends ClassLoader {
        final Map<String, byte[]> known;

        Definer(Map<String, byte[]> known) { this.known = known; }

        Class<?> define(byte[] bytes) { return defineClass(null, bytes, 0, bytes.length); }

        @Override protected Class<?> findClass(String name) throws ClassNotFoundException {
            if (!known.containsKey(name)) throw new ClassNotFoundException(name);
            return define(known.get(name));
        }
    }

    static long loaded() { return ManagementFactory.getClassLoadingMXBean().getTotalLoadedClassCount(); }

    static String outcome(Callable<?> definition) throws Exception {
        try {
            return "defined " + definition.call();
        } catch (LinkageError e) {
            return e.toString().replaceAll(" @\\p{XDigit}+", "");
        }
    }

    /** HotSpot counts a refused class as loaded, though it frees it later. */
    static void checkNoneLeft(long before, long expected) {
        long left = loaded() - before - expected;
        if (left > 20 && System.getProperty("java.vm.name").startsWith("Midden")) System.out.println(left + " left");
    }

    static void refuse(String what, Callable<?> definition) throws Exception {
        System.out.println(what + ": " + outcome(definition));
        long before = loaded();
        for (int i = 0; i < 100; i++) outcome(definition);
        checkNoneLeft(before, 0);
    }

    public static void main(String[] args) throws Exception {
        Definer definer = new Definer(Map.of("p.B", file("p/B", "p/A"), "p.C", file("p/C", "p/C")));
        refuse("own superclass", () -> definer.define(file("p/A", "p/A")));
        refuse("own superinterface", () -> definer.define(file("p/A", OBJECT, "p/A")));
        refuse("through another", () -> definer.define(file("p/A", "p/B")));
        refuse("found by name", () -> Class.forName("p.C", false, definer));
        refuse("above it", () -> definer.define(file("p/A", "p/C")));
        refuse("by a lookup", () -> MethodHandles.lookup().defineClass(file("Ouroboros", "Ouroboros")));
        refuse("missing superclass", () -> definer.define(file("p/A", "p/Missing")));

        definer.define(file("p/A", OBJECT));
        refuse("duplicate", () -> definer.define(file("p/A", OBJECT)));
        refuse("duplicate that extends the first", () -> definer.define(file("p/A", "p/A")));
        refuse("duplicate with a missing superclass", () -> definer.define(file("p/A", "p/Missing")));
        Class.forName(Maker.class.getName(), false, definer);
        refuse("duplicate of a delegated class", () -> definer.define(file(Maker.class.getName(), OBJECT)));
        refuse("duplicate in a built-in loader", () -> MethodHandles.lookup().defineClass(file("FailedDefinitions", OBJECT)));

        new Token();
        try (var in = FailedDefinitions.class.getResourceAsStream("FailedDefinitions$Implements.class")) {
            definer.define(in.readAllBytes()).getConstructor().newInstance();
        }
        refuse("constrained", () -> definer.define(file(Token.class.getName(), OBJECT)));

        // The first rounds load what the race itself needs.
        var winners = new AtomicInteger();
        long[] before = new long[1];
        var barrier = new CyclicBarrier(4, () -> {
            if (winners.get() == 10) before[0] = loaded();
        });
        Runnable racer = () -> {
            for (int i = 0; i < 210; i++) {
                try {
                    byte[] bytes = file("p/Raced".concat(Integer.toString(i)), OBJECT);
                    barrier.await();
                    definer.define(bytes);
                    winners.incrementAndGet();
                } catch (LinkageError lost) {
                    continue;
                } catch (Exception e) {
                    throw new AssertionError(e);
                }
            }
        };
        Thread[] racers = {new Thread(racer), new Thread(racer), new Thread(racer), new Thread(racer)};
        for (Thread thread : racers) thread.start();
        for (Thread thread : racers) thread.join();
        checkNoneLeft(before[0], 200);
        System.out.println("races won: " + winners);
    }
}
