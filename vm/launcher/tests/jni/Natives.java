// The Java half of the JNI test. Both halves report through `say`.
import java.lang.reflect.*;
import java.nio.ByteBuffer;
import java.util.*;

public class Natives {
    /** A field and a method of every type, in an instance and in the class. */
    static class Base {
        boolean z; byte b; char c; short s; int i; long j; float f; double d; Object l;
        static boolean sz; static byte sb; static char sc; static short ss; static int si;
        static long sj; static float sf; static double sd; static Object sl;

        Base() {}
        Base(int i, float f) { this.i = i; this.f = f; }

        boolean m(boolean x) { return !x; }
        byte m(byte x) { return (byte) (x - 1); }
        char m(char x) { return (char) (x - 1); }
        short m(short x) { return (short) (x - 1); }
        int m(int x) { return x - 1; }
        long m(long x) { return x - 1; }
        float m(float x) { return x - 1; }
        double m(double x) { return x - 1; }
        Object m(Object x) { return "base " + x; }
        void v(int x) { say("base v " + x); }

        static boolean sm(boolean x) { return !x; }
        static byte sm(byte x) { return (byte) (x / 2); }
        static char sm(char x) { return (char) (x / 2); }
        static short sm(short x) { return (short) (x / 2); }
        static int sm(int x) { return x / 2; }
        static long sm(long x) { return x / 2; }
        static float sm(float x) { return x / 2; }
        static double sm(double x) { return x / 2; }
        static Object sm(Object x) { return "static " + x; }
        static void sv(int x) { say("static v " + x); }

        @Override public String toString() {
            return Arrays.asList(z, b, (int) c, s, i, j, f, d, l, sz, sb, (int) sc, ss, si, sj, sf, sd, sl).toString();
        }
    }

    static class Derived extends Base {
        @Override boolean m(boolean x) { return x; }
        @Override byte m(byte x) { return x; }
        @Override char m(char x) { return x; }
        @Override short m(short x) { return x; }
        @Override int m(int x) { return x; }
        @Override long m(long x) { return x; }
        @Override float m(float x) { return x; }
        @Override double m(double x) { return x; }
        @Override Object m(Object x) { return "derived " + x; }
        @Override void v(int x) { say("derived v " + x); }
    }

    public static class Defined {}

    static final Object LOCK = new Object();
    static Thread visitor;

    static void say(Object what) {
        String text = what instanceof Object[] all ? Arrays.deepToString(all) : String.valueOf(what);
        text.chars().forEach(c -> System.out.print(c >= ' ' && c <= '~' ? "" + (char) c : "<" + c + ">"));
        System.out.println();
    }

    static void collect() { System.gc(); }
    static boolean holdsLock() { return Thread.holdsLock(LOCK); }
    static void fail() { throw new ArithmeticException("from Java"); }

    /** Throws, catches and calls a native method: none of which an exception pending in the caller may disturb. */
    static int busy() {
        try { fail(); } catch (ArithmeticException expected) { collect(); }
        return registered(20);
    }

    static void visit() {
        visitor = Thread.currentThread();
        say(visitor.getName() + " in " + visitor.getThreadGroup().getName() + ", daemon " + visitor.isDaemon());
        collect();
    }

    /** More integers and more floats than there are registers for. */
    static String many(byte a, float b, short c, double d, char e, float f, int g, double h, long i, float j,
            boolean k, double l, Object m, float n, byte o, double p, long q, float r, Object s, double t) {
        return Arrays.asList(a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t).toString();
    }

    static native String relay(byte a, float b, short c, double d, char e, float f, int g, double h, long i, float j,
            boolean k, double l, Object m, float n, byte o, double p, long q, float r, Object s, double t);
    static native int registered(int x);
    static native void unregister();
    static native byte over_loaded(byte x);
    static native float over_loaded(float[] x, String y);
    static native void missing();
    static native void classes(byte[] defined, ClassLoader loader, Method method, Field field);
    static native void calls(Base object);
    static native void fields(Base object);
    static native void strings(String text);
    static native void arrays();
    static native void critical(int[] array);
    static native void references();
    static native void exceptions();
    static native synchronized void monitors(Object lock);
    static native ByteBuffer buffers(ByteBuffer direct, ByteBuffer onHeap);
    static native void attach(Object lock, boolean daemon);

    static void attempt(Runnable action) {
        try { action.run(); say("returned"); } catch (Throwable thrown) { say(thrown); }
    }

    /** The array must stay put while C holds it, although another thread keeps collecting. */
    static void criticalUnderCollections() throws InterruptedException {
        int[] array = new int[1000];
        Thread collector = new Thread(() -> { for (int i = 0; i < 10; i++) { collect(); } });
        collector.start();
        int rounds = 0;
        do { critical(array); rounds++; } while (collector.isAlive());
        int expected = rounds;
        say("no write was lost: " + Arrays.stream(array).allMatch(it -> it == expected));
    }

    public static void main(String[] args) throws Exception {
        System.loadLibrary("natives");
        say(registered(2) + " " + over_loaded((byte) 5) + " " + over_loaded(new float[3], "ab"));
        attempt(Natives::missing);
        say(relay((byte) -1, 2.5f, (short) -3, 4.5, 'e', 6.5f, -7, 8.5, 1L << 40, 10.5f,
                true, 12.5, "m", 14.5f, (byte) -15, 16.5, -17, 18.5f, null, 20.5));
        classes(Natives.class.getResourceAsStream("Natives$Defined.class").readAllBytes(), new ClassLoader(null) {},
                String.class.getMethod("length"), Integer.class.getField("MAX_VALUE"));
        calls(new Derived());
        fields(new Derived());
        strings("a\0\u00e9\u20ac\ud83d\ude00");
        arrays();
        criticalUnderCollections();
        references();
        attempt(Natives::exceptions);
        monitors(LOCK);
        ByteBuffer direct = ByteBuffer.allocateDirect(8), made = buffers(direct, ByteBuffer.allocate(8));
        say(direct.get(7) + " " + made + " " + (char) made.get(1));
        for (boolean daemon : new boolean[] {false, true}) {
            attach(LOCK, daemon);
            synchronized (LOCK) { say("its monitor is free, and it is " + visitor.getState()); }
        }
        unregister();
        attempt(() -> registered(2));
    }
}
