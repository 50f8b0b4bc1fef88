import java.lang.management.ManagementFactory;

/** Tells whether two methods are inlined, by whether their argument is allocated. */
public class Callees {
    static class Pair {
        int a, b;
    }

    static int small(Pair p) {
        return p.a;
    }

    static int large(Pair p) {
        int h = p.a;
        h = (h * 3 + p.b ^ p.a) * 31 + (h >> 1) - (p.a | h) * (p.b & h);
        h = (h * 5 + p.b ^ p.a) * 31 + (h >> 2) - (p.a | h) * (p.b & h);
        h = (h * 7 + p.b ^ p.a) * 31 + (h >> 3) - (p.a | h) * (p.b & h);
        h = (h * 9 + p.b ^ p.a) * 31 + (h >> 4) - (p.a | h) * (p.b & h);
        h = (h * 11 + p.b ^ p.a) * 31 + (h >> 5) - (p.a | h) * (p.b & h);
        h = (h * 13 + p.b ^ p.a) * 31 + (h >> 6) - (p.a | h) * (p.b & h);
        h = (h * 15 + p.b ^ p.a) * 31 + (h >> 7) - (p.a | h) * (p.b & h);
        h = (h * 17 + p.b ^ p.a) * 31 + (h >> 8) - (p.a | h) * (p.b & h);
        h = (h * 19 + p.b ^ p.a) * 31 + (h >> 9) - (p.a | h) * (p.b & h);
        h = (h * 21 + p.b ^ p.a) * 31 + (h >> 10) - (p.a | h) * (p.b & h);
        h = (h * 23 + p.b ^ p.a) * 31 + (h >> 11) - (p.a | h) * (p.b & h);
        h = (h * 25 + p.b ^ p.a) * 31 + (h >> 12) - (p.a | h) * (p.b & h);
        return h;
    }

    static int repeat(boolean isLarge, int count) {
        int sum = 0;
        for (int i = 0; i < count; i++) sum += isLarge ? large(new Pair()) : small(new Pair());
        return sum;
    }

    static String verdict(boolean isLarge) {
        var threads = (com.sun.management.ThreadMXBean) ManagementFactory.getThreadMXBean();
        long before = threads.getCurrentThreadAllocatedBytes();
        repeat(isLarge, 10_000);
        return threads.getCurrentThreadAllocatedBytes() - before < 10_000 ? "inlined" : "called";
    }

    public static void main(String[] args) {
        for (int i = 0; i < 4_000; i++) repeat(i % 2 == 0, 10);
        System.out.println("small " + verdict(false) + ", large " + verdict(true));
    }
}
