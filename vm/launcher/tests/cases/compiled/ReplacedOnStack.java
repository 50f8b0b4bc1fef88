// Each method is called once and loops for long, so compiled code must take over its frame, locals and locks.
import java.util.Arrays;

public class ReplacedOnStack {
    static final int TURNS = 200_000;
    static final Object OUTER = new Object();
    static Object garbage;

    static String everyType(long argument, double other, String text) {
        boolean z = false;
        byte b = -3;
        short s = -300;
        char c = '\ufff0';
        int untouched = Integer.MIN_VALUE;
        long j = Long.MIN_VALUE + argument;
        float f = -0f, sum = 0;
        double d = other;
        int[] counts = new int[3];
        Object nothing = null;
        StringBuilder builder = new StringBuilder(text);
        for (int i = 0; i < TURNS + 1; i++) {
            z = !z;
            b += 7;
            s -= 11;
            c += 13;
            j = j * 31 + i;
            sum += 0.1f;
            d = d * 0.999 + i;
            counts[i % 3]++;
            garbage = new long[20];
            if (i % 50_000 == 49_999) {
                System.gc();
                builder.append(b);
            }
        }
        return Arrays.asList(z, b, s, (int) c, untouched, j, f, sum, d, counts[2], nothing, builder, argument) + text;
    }

    /** At the loop, slots hold what earlier variables of other types left in them. */
    static long reusedSlots(boolean which) {
        long total = 0;
        if (which) {
            Object first = new int[1], second = "text";
            total += first.getClass().getName().length() + second.hashCode();
        } else {
            long bits = 0x7ffffff87ffffff8L;
            total += bits;
        }
        int i = 0;
        for (; i < TURNS; i++) {
            if ((i & 1) == 0) {
                int[] box = {i};
                garbage = box;
                total += box[0];
            } else {
                double half = i / 2.0;
                total += (long) half;
            }
        }
        return total + i;
    }

    static String inTry(int[] array) {
        int i = 0;
        long sum = 0;
        String stage = "before";
        try {
            try {
                for (stage = "looping"; ; i++) sum += ++array[i / 1000];
            } finally {
                stage += ", finally";
            }
        } catch (ArrayIndexOutOfBoundsException e) {
            return stage + " " + i + " " + sum + " " + e.getMessage() + " " + Arrays.toString(e.getStackTrace());
        }
    }

    static String inHandlers() {
        long sum = 0;
        try {
            throw new IllegalStateException("kept");
        } catch (IllegalStateException e) {
            for (int i = 0; i < TURNS; i++) sum += i;
            // The value to return waits in a slot of its own while the second loop runs.
            return e.getMessage() + " " + sum;
        } finally {
            for (int i = 0; i < TURNS; i++) garbage = new int[8];
        }
    }

    synchronized void inLocks(Object inner, boolean leaveByThrowing) {
        int held = 0;
        synchronized (OUTER) {
            synchronized (inner) {
                for (int i = 0; i < TURNS; i++) {
                    synchronized (OUTER) { garbage = new int[8]; }
                    if (Thread.holdsLock(this) && Thread.holdsLock(inner) && Thread.holdsLock(OUTER)) held++;
                }
                if (leaveByThrowing) throw new IllegalStateException("held " + held);
            }
            System.out.println("held " + held + ", then inner " + Thread.holdsLock(inner));
        }
    }

    static long nested() {
        long sum = 0;
        outer:
        for (int i = 0; i < 4; i++) {
            double scale = i + 0.5;
            for (long j = 0; j < 5; j++) {
                int k = 0;
                do {
                    if (i == 1 && j == 2 && k == 20_000) continue outer;
                    if (i == 3 && j == 1) break outer;
                    sum += (long) (scale * k) ^ j;
                } while (++k < 40_000);
                sum *= 3;
            }
        }
        return sum;
    }

    /** The operand stack is not empty at this loop's head. */
    static String underOperands(long first, int selector) {
        return String.valueOf(first).concat(Long.toString(first + switch (selector) {
            case 0 -> 0;
            default -> {
                int sum = 0;
                for (int i = 0; i < TURNS; i++) sum += (garbage = new int[8]) == null ? 0 : i % 7;
                yield sum;
            }
        }));
    }

    public static void main(String[] args) {
        System.out.println(everyType(5, 1e300, "text"));
        System.out.println("reused slots " + reusedSlots(false) + " " + reusedSlots(true));
        System.out.println(inTry(new int[TURNS / 1000]));
        System.out.println(inHandlers());
        ReplacedOnStack self = new ReplacedOnStack();
        Object inner = new Object();
        try {
            self.inLocks(inner, true);
        } catch (IllegalStateException e) {
            System.out.println(e.getMessage());
        }
        self.inLocks(inner, false);
        System.out.println("still held " + (Thread.holdsLock(self) || Thread.holdsLock(inner) || Thread.holdsLock(OUTER)));
        System.out.println("nested " + nested());
        System.out.println("under operands " + underOperands(1L << 40, 1));
    }
}
