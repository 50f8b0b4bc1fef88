// A walk reads the stack in batches, and between them there may be collections, compilations and other walks.
import java.util.Iterator;
import java.util.function.Supplier;

public class SlowWalks {
    static final StackWalker WALKER = StackWalker.getInstance();

    static <T> T even(int depth, Supplier<T> bottom) { return depth == 0 ? bottom.get() : odd(depth - 1, bottom); }
    static <T> T odd(int depth, Supplier<T> bottom) { return even(depth - 1, bottom); }

    static String names(Iterator<StackWalker.StackFrame> frames, boolean disturbs) {
        StringBuilder initials = new StringBuilder();
        while (frames.hasNext()) {
            initials.append(frames.next().getMethodName().charAt(0));
            if (disturbs && initials.length() % 100 == 0) {
                System.gc();
                long seen = even(50, () -> WALKER.walk(inner -> inner.limit(30).count()));
                initials.append(seen);
            }
        }
        return initials.toString().replace("eo", "");
    }

    public static void main(String[] args) {
        for (int i = 0; i < 300; i++) even(100, () -> WALKER.walk(frames -> frames.findFirst()));
        for (boolean disturbs : new boolean[] {false, true}) {
            System.out.println(even(600, () -> WALKER.<String>walk(frames -> names(frames.iterator(), disturbs))));
        }
    }
}
