// The VM's own exceptions have the same message and line from hot code, the first time and every time.
// flags: -XX:-OmitStackTraceInFastThrow
// javac: -g
import java.util.*;

public class HotMessages {
    static class Link {
        Link next;
        long value;
        int[] numbers = new int[3];

        Link next() { return next; }
        int constant() { return 1; }
    }

    interface Check { long run(boolean fail); }

    static final Link LOOP = new Link(), END = new Link();
    static final Object[] OBJECTS = new Object[2], STRINGS = new String[2], ROWS = new int[2][];
    static final RuntimeException PREPARED = new RuntimeException();

    static Link link(boolean fail) { return fail ? END : LOOP; }
    static <T> T orNull(T value, boolean fail) { return fail ? null : value; }

    static long readField(boolean fail) { return link(fail).next.value; }
    static long writeField(boolean fail) { return link(fail).next().value = 3; }
    static long callThatIgnoresThis(boolean fail) { return link(fail).next.constant(); }
    static long callInterface(boolean fail) { return orNull((CharSequence) "text", fail).length(); }
    static long length(boolean fail) { return orNull(LOOP.numbers, fail).length; }
    static long castToClass(boolean fail) { return ((Link) (fail ? "text" : LOOP)).value; }
    static long castToInterface(boolean fail) { return ((CharSequence) (fail ? LOOP : "text")).length(); }
    static long castToArray(boolean fail) { return ((String[]) (fail ? OBJECTS : STRINGS)).length; }
    static long readPastEnd(boolean fail) { return LOOP.numbers[fail ? 3 : 2]; }
    static long writeBelowStart(boolean fail) { return LOOP.numbers[fail ? Integer.MIN_VALUE : 0] = 1; }
    static long divide(boolean fail) { return 7 / (fail ? 0 : 1); }
    static long remainder(boolean fail) { return 7L % (fail ? 0L : 2L); }
    static long negativeSize(boolean fail) { return new long[fail ? -2 : 2].length; }
    static long negativeInnerSize(boolean fail) { return new byte[0][fail ? -5 : 1].length; }

    static long unusedLoad(boolean fail) {
        int[] numbers = orNull(LOOP.numbers, fail);
        int unused = numbers[1];
        return 0;
    }

    static long unbox(boolean fail) {
        Integer boxed = orNull(5, fail);
        return boxed;
    }

    static long lock(boolean fail) {
        Link monitor = link(fail).next;
        synchronized (monitor) { return 0; }
    }

    static long throwNull(boolean fail) {
        RuntimeException thrown = orNull(PREPARED, fail);
        try {
            throw thrown;
        } catch (RuntimeException e) {
            if (e != PREPARED) throw e;
            return 0;
        }
    }

    static long loopPastEnd(boolean fail) {
        long sum = 0;
        for (int i = 0, end = fail ? 9 : 2; i < end; i++) sum += LOOP.numbers[i + 1];
        return sum;
    }

    static long store(Object[] array, int index, Object value) {
        array[index] = value;
        return 0;
    }

    static void check(String name, Check check) {
        Set<String> outcomes = new LinkedHashSet<>();
        int failures = 0;
        for (int i = 0; i < 40_000; i++) {
            try {
                check.run(i >= 20_000 && i % 200 == 0);
            } catch (RuntimeException e) {
                failures++;
                outcomes.add(e + " at line " + e.getStackTrace()[0].getLineNumber());
            }
        }
        System.out.println(name + ", " + failures + " times: " + String.join("\n  or ", outcomes));
    }

    public static void main(String[] args) {
        LOOP.next = LOOP;
        check("read field", HotMessages::readField);
        check("write field", HotMessages::writeField);
        check("call", HotMessages::callThatIgnoresThis);
        check("interface call", HotMessages::callInterface);
        check("length", HotMessages::length);
        check("unused load", HotMessages::unusedLoad);
        check("unbox", HotMessages::unbox);
        check("lock", HotMessages::lock);
        check("throw", HotMessages::throwNull);
        check("cast to class", HotMessages::castToClass);
        check("cast to interface", HotMessages::castToInterface);
        check("cast to array", HotMessages::castToArray);
        check("past the end", HotMessages::readPastEnd);
        check("below the start", HotMessages::writeBelowStart);
        check("loop", HotMessages::loopPastEnd);
        check("divide", HotMessages::divide);
        check("remainder", HotMessages::remainder);
        check("size", HotMessages::negativeSize);
        check("inner size", HotMessages::negativeInnerSize);
        check("store", fail -> store(fail ? STRINGS : OBJECTS, 0, LOOP));
        check("store a row", fail -> store(ROWS, 0, fail ? new long[0] : LOOP.numbers));
        check("null before index", fail -> store(orNull(STRINGS, fail), fail ? 5 : 0, "text"));
        check("index before type", fail -> store(STRINGS, fail ? 5 : 0, fail ? LOOP : null));
    }
}
