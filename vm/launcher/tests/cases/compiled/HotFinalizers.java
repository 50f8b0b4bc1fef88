// Each object that hot code makes is finalized once, even if it never escapes, is a clone, or its constructor threw.
import java.util.concurrent.atomic.AtomicIntegerArray;

public class HotFinalizers {
    static final int CALLS = 20_000;
    static final String[] KINDS = {"unused", "inherited", "cloned", "constructor threw", "argument threw", "late subclass"};
    static final AtomicIntegerArray FINALIZED = new AtomicIntegerArray(KINDS.length);
    static final RuntimeException PREPARED = new RuntimeException();

    static class Mortal implements Cloneable {
        final int kind;

        Mortal(int kind) { this.kind = kind; }
        Object copy() throws CloneNotSupportedException { return clone(); }
        @Override protected void finalize() { FINALIZED.incrementAndGet(kind); }
    }

    static class Heir extends Mortal { Heir() { super(1); } }

    static class Failing extends Mortal {
        Failing() {
            super(3);
            throw PREPARED;
        }
    }

    /** Object's constructor never runs for this, so it is not finalized. */
    static class Unborn {
        Unborn(int argument) { }
        @Override protected void finalize() { FINALIZED.incrementAndGet(4); }
    }

    /** Its constructor is hot before any subclass has a finalizer. */
    static class Immortal { }
    static class LateMortal extends Immortal { @Override protected void finalize() { FINALIZED.incrementAndGet(5); } }

    static final Mortal PROTOTYPE = new Mortal(2);

    static int fail() { throw PREPARED; }

    static void make() throws CloneNotSupportedException {
        new Mortal(0);
        new Heir();
        PROTOTYPE.copy();
        new Immortal();
        try { new Failing(); } catch (RuntimeException expected) { }
        try { new Unborn(fail()); } catch (RuntimeException expected) { }
    }

    static boolean allFinalized() {
        for (int kind = 0; kind < KINDS.length; kind++) {
            if (kind != 4 && FINALIZED.get(kind) < CALLS) return false;
        }
        return true;
    }

    public static void main(String[] args) throws Exception {
        for (int i = 0; i < CALLS; i++) make();
        for (int i = 0; i < CALLS; i++) new LateMortal();
        // A few rounds more than it takes, in which a second finalization would show.
        for (int tries = 0, spare = 2; tries < 50 && (!allFinalized() || spare-- > 0); tries++) {
            System.gc();
            System.runFinalization();
        }
        for (int kind = 0; kind < KINDS.length; kind++) System.out.println(KINDS[kind] + " " + FINALIZED.get(kind));
    }
}
