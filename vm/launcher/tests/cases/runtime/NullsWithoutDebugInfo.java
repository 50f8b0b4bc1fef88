// Null messages with no local variable table: unnamed locals, merged paths, long chains, and frames that have none.
import java.lang.invoke.*;
import java.util.function.*;

public class NullsWithoutDebugInfo {
    NullsWithoutDebugInfo next;
    long wide;
    static int[] indices = {0};

    static Object nothing(StringBuilder text, Object[] more, long count) { return null; }
    static void parameter(long first, String second) { second.length(); }
    void reassigned(String text) { text = null; text.length(); }
    void ofThis() { next.next.wide = 3; }
    static void merged(boolean which, String a, String b) { (which ? a : b).length(); }
    static void chain(NullsWithoutDebugInfo n) { n.next.next.next.next.next.next.next.wide++; }
    static void indexed(Object[][] table, int i) { table[indices[0]][i + 1].hashCode(); }
    static void cast(Object o) { ((int[]) o)[0]++; }
    static void flags(boolean[] flags) { flags[0] = true; }
    static void inHandler(String text) { try { throw new Error(); } catch (Error e) { text.isEmpty(); } }

    interface Action { void run() throws Throwable; }

    static void show(Action action) {
        try {
            action.run();
        } catch (Throwable e) {
            System.out.println(e);
        }
    }

    public static void main(String[] args) {
        NullsWithoutDebugInfo head = new NullsWithoutDebugInfo(), tail = head;
        for (int i = 0; i < 6; i++) tail = tail.next = new NullsWithoutDebugInfo();
        show(() -> parameter(1, null));
        show(() -> head.reassigned(""));
        show(() -> new NullsWithoutDebugInfo().ofThis());
        show(() -> merged(true, null, null));
        show(() -> chain(head));
        show(() -> indexed(new Object[1][3], 1));
        show(() -> (args.length > 0 ? new int[1][] : new int[2][])[0][0]++);
        show(() -> cast(null));
        show(() -> flags(null));
        show(() -> inHandler(null));
        show(() -> nothing(null, null, 1).equals(""));
        show(() -> ((Function<String, Integer>) String::length).apply(null));
        show(() -> System.arraycopy(null, 0, indices, 0, 0));
        show(() -> { MethodHandle none = null; none.invokeExact(1L, ""); });
        show(() -> String.class.getMethod("length").invoke(null));
    }
}
