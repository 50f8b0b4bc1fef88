// Comparing, searching and copying in hot code, with a difference at each place around the widths of words and vectors.
// flags: -XX:-OmitStackTraceInFastThrow
import java.util.*;

public class HotStringsAndArrays {
    static final int CALLS = 20_000;
    static final int[] LENGTHS = {0, 1, 3, 4, 7, 8, 9, 15, 16, 17, 31, 32, 33, 65};

    /** Two texts, and arrays that differ where they do. */
    record Pair(String a, String b, byte[][] bytes, char[][] chars, int[][] ints, long[][] longs, double[][] doubles) {
        Pair(String a, String b) {
            this(a, b, new byte[][] {a.getBytes(LATIN), b.getBytes(LATIN)}, new char[][] {a.toCharArray(), b.toCharArray()},
                    new int[][] {a.chars().toArray(), b.chars().toArray()},
                    new long[][] {longs(a), longs(b)}, new double[][] {doubles(a), doubles(b)});
        }

        static long[] longs(String text) { return text.chars().mapToLong(it -> (long) it << 48).toArray(); }

        /** NaN equals NaN in an array, and 0.0 does not equal -0.0. */
        static double[] doubles(String text) {
            return text.chars().mapToDouble(it -> it == 'a' ? Double.NaN : it < 128 ? 0.0 : -0.0).toArray();
        }
    }

    static final java.nio.charset.Charset LATIN = java.nio.charset.StandardCharsets.ISO_8859_1;
    static final List<Pair> PAIRS = new ArrayList<>();

    static void addPairs(String alphabet, int length) {
        String text = alphabet.repeat(length).substring(0, length);
        PAIRS.add(new Pair(text, new String(text.toCharArray())));
        PAIRS.add(new Pair(text, text + "\0"));
        for (int at = 0; at < length; at += at < 2 || at > length - 10 ? 1 : 7) {
            String changed = text.substring(0, at) + (at % 2 == 0 ? '\u00e9' : '\uff61') + text.substring(at + 1);
            PAIRS.add(at % 3 == 0 ? new Pair(text, changed) : new Pair(changed, text));
        }
    }

    interface Function { long apply(Pair pair, int i); }

    static void check(String name, Function function) {
        long digest = 0;
        Set<String> failures = new TreeSet<>();
        for (int i = 0; i < CALLS + 2000; i++) {
            try {
                digest = digest * 31 + function.apply(PAIRS.get(i % PAIRS.size()), i);
            } catch (RuntimeException e) {
                failures.add(e.getClass().getSimpleName());
            }
        }
        System.out.println(name + " " + digest + " " + failures);
    }

    static boolean rarely(int i) { return i >= CALLS && i % 100 == 0; }
    static int bit(boolean value) { return value ? 1 : 0; }

    public static void main(String[] args) {
        for (int length : LENGTHS) {
            addPairs("aab", length);
            addPairs("a\u0161\u6100", length);
        }
        check("equals", (it, i) -> bit(it.a.equals(!rarely(i) ? it.b : i % 200 == 0 ? null : it)));
        check("compareTo", (it, i) -> it.a.compareTo(rarely(i) ? null : it.b));
        check("indexOf a char", (it, i) -> it.a.indexOf("b\u00e9\uff61\u0161a".charAt(i % 5), i % 11 - 1));
        check("indexOf a string", (it, i) -> it.a.indexOf(it.b.substring(Math.max(0, it.b.length() - i % 13)), i % 3));
        check("indexOf a constant", (it, i) -> it.a.indexOf("ab\u00e9") + 100 * it.b.lastIndexOf("a\u0161"));
        check("charAt", (it, i) -> it.b.concat("!").charAt(rarely(i) ? it.b.length() + 1 : it.b.length() / 2));
        check("compress and inflate", (it, i) -> bit(Arrays.equals(new String(it.chars[1]).toCharArray(), it.chars[1])));
        check("hashCode", (it, i) -> new String(it.bytes[0], LATIN).hashCode());

        check("equal bytes", (it, i) -> bit(Arrays.equals(it.bytes[0], rarely(i) ? null : it.bytes[1])));
        check("equal chars", (it, i) -> bit(Arrays.equals(it.chars[0], it.chars[1])));
        check("equal doubles", (it, i) -> bit(Arrays.equals(it.doubles[0], it.doubles[1])));
        check("mismatch bytes", (it, i) -> Arrays.mismatch(it.bytes[0], rarely(i) ? null : it.bytes[1]));
        check("mismatch ints", (it, i) -> Arrays.mismatch(it.ints[0], it.ints[1]));
        check("mismatch longs", (it, i) -> Arrays.mismatch(it.longs[0], it.longs[1]));
        check("compare ranges", (it, i) -> {
            int end = it.a.length(), from = Math.min(end, i % 4);
            return Arrays.compare(it.chars[0], from, rarely(i) ? end + 1 : end, it.chars[1], from, end);
        });

        check("copyOf", (it, i) -> Arrays.hashCode(Arrays.copyOf(it.bytes[0], rarely(i) ? -1 : i % 20)));
        check("copyOfRange", (it, i) -> Arrays.hashCode(Arrays.copyOfRange(it.longs[0], rarely(i) ? 99 : it.a.length() / 2, it.a.length() + 1)));
        check("copyOf keeps the type", (it, i) -> {
            Object[] copy = Arrays.copyOf(i % 2 == 0 ? new String[] {it.a, it.b} : it.ints, i % 4);
            return copy.getClass().getName().length() + (copy.length == 3 ? bit(copy[1] != null) + 2 * bit(copy[2] == null) : 0);
        });
        check("copyOf to a type", (it, i) -> Arrays.copyOf(new Object[] {it.a, rarely(i) ? it : it.b}, 3, String[].class)[1].length());
    }
}
