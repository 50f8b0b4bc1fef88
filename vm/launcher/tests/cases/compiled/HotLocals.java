// Objects that compiled code does without are there, with their fields, identities and locks, once it needs them.
import java.util.*;

public class HotLocals {
    static final int TURNS = 30_000;

    static class Box {
        byte small;
        char letter;
        long wide;
        double real;
        Object other;

        synchronized long add(long more, boolean isRare) {
            if (isRare) System.out.println("holds " + Thread.holdsLock(this) + " at " + wide);
            return wide += more;
        }

        synchronized long addTwice(long more, boolean isRare) { return add(more, false) + add(more, isRare); }
    }

    static Object kept;

    static long fields(int i, boolean isRare) {
        Box box = new Box();
        box.small = (byte) i;
        box.letter = (char) -i;
        for (int turn = 0; turn < (i & 3); turn++) box.real += 0.5;
        if ((i & 1) == 0) box.wide = 1L << 40;
        if (isRare) {
            System.gc();
            System.out.println(box.small + " " + (int) box.letter + " " + box.wide + " " + box.real + " " + box.other);
        }
        return box.small + box.letter + box.wide + (long) box.real;
    }

    static int nested(String text, boolean isRare) {
        Box outer = new Box(), inner = new Box();
        Object[] both = {inner, text, inner};
        outer.other = both;
        inner.other = text;
        if (isRare) {
            kept = outer;
            System.gc();
            System.out.println((((Box) kept).other == both) + " " + (both[0] == inner) + " " + (both[2] == inner));
        }
        return ((String) ((Box) ((Object[]) outer.other)[2]).other).length();
    }

    static long locks(int i, boolean isRare) {
        Box box = new Box();
        long sum = box.addTwice(i, isRare);
        if (isRare) System.out.println("holds " + Thread.holdsLock(box));
        return sum;
    }

    static long thrown(int divisor) {
        Box box = new Box();
        try {
            synchronized (box) {
                box.wide = 7;
                box.wide = 100 / divisor;
            }
        } catch (ArithmeticException e) {
            System.out.println("caught at " + box.wide + ", holds " + Thread.holdsLock(box));
        }
        return box.wide;
    }

    static int iterated(List<Object> list) {
        int sum = 0;
        for (Object each : list) sum += each.hashCode();
        return sum;
    }

    public static void main(String[] args) {
        List<Object> list = new ArrayList<>(List.of(1, 2, 3));
        long sum = 0;
        for (int i = 1; i < TURNS; i++) {
            sum += fields(i, false) + nested("text", false) + locks(i, false) + thrown(i) + iterated(list);
        }
        list.add(1, "another class");
        sum += fields(TURNS + 202, true) + nested("rare", true) + locks(5, true) + thrown(0) + iterated(list);
        System.out.println(sum);
    }
}
