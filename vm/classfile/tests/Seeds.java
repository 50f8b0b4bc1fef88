import java.util.*;
import java.util.function.*;

/** Valid classes to mutate. Between them they use most kinds of constant, attribute, frame and instruction. */
public class Seeds extends AbstractList<String> {
    @Deprecated static final long LIMIT = 1L << 40;
    private final String[] items;

    Seeds(boolean isEmpty) { this(isEmpty ? new String[0] : new String[] {"\u00e9\u20ac\0"}); }
    Seeds(String[] items) { this.items = items; }

    @Override public String get(int index) { return items[index] + modCount; }
    @Override public int size() { return items.clone().length; }

    sealed interface Shape permits Circle {
        default Supplier<Class<?>> kind() { return this::getClass; }
    }

    @Deprecated(since = "1")
    record Circle(double radius, List<int[]> marks) implements Shape { }

    static class Numbers {
        static double mix(int i, long l, float f, double[][] table) {
            for (long step = 0; step < l; step += i << 2) table[i][i++] += f * -step;
            return switch (i) {
                case 1, 2, 3 -> new byte[i][2][].length;
                default -> switch ((char) i) { case 10 -> 1.5f; case 1000 -> l % 7; default -> f > l ? 0 : 2.5; };
            };
        }
    }

    class Control {
        synchronized Object guard(Object lock, Iterator<String> names) throws Exception {
            try {
                synchronized (lock) {
                    if (lock instanceof Runnable task) task.run();
                    return new StringBuilder(names.hasNext() ? names.next() : items[0]);
                }
            } catch (IllegalStateException | Error e) {
                throw new Exception(e);
            } finally {
                lock = new Object() { int count = size(); };
            }
        }
    }
}
