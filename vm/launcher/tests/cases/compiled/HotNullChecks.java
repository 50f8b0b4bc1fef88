// flags: -XX:-OmitStackTraceInFastThrow
// Null is found in hot code that has never met it: at each kind of access, with the right trace, and again and again.
public class HotNullChecks {
    static class Small { int near; Small next; }

    interface Access { long of(Small small, long[] array); }

    static int effects;

    static long inOrder(Small first, Small second) {
        effects++;
        int sum = first.near;
        effects++;
        return sum + second.near;
    }

    static String attempt(Access access, Small small, long[] array) {
        try {
            return "gave " + access.of(small, array);
        } catch (NullPointerException e) {
            return "threw at line " + e.getStackTrace()[0].getLineNumber();
        }
    }

    public static void main(String[] args) {
        Access[] accesses = {
            (small, array) -> small.near,
            (small, array) -> small.near = 3,
            (small, array) -> small.next.near,
            (small, array) -> array.length,
            (small, array) -> array[100_000],
            (small, array) -> small.hashCode() & 0,
            (small, array) -> inOrder(small.next, small),
            (small, array) -> small == null ? -1 : small.near,
            (small, array) -> { synchronized (small) { return 1; } },
            (small, array) -> { try { return small.next.near; } catch (NullPointerException e) { return array.length; } },
        };
        Small whole = new Small(), cut = new Small();
        whole.next = whole;
        long[] array = new long[100_001];
        for (Access access : accesses) {
            for (int i = 0; i < 30_000; i++) access.of(whole, array);
            String[] first = null;
            for (int i = 0; i < 200; i++) {
                effects = 0;
                String[] outcomes = {attempt(access, null, array), attempt(access, cut, null), "effects " + effects};
                if (first == null) first = outcomes;
                if (!java.util.Arrays.equals(first, outcomes)) throw new AssertionError(String.join(", ", outcomes));
            }
            System.out.println(String.join(", ", first));
        }
    }
}
