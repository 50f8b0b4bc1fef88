// A store in a loop is overwritten after the loop's exit. Calls, handlers, aliases and the collector must still see it.
import java.util.function.LongSupplier;

public class OverwrittenStores {
    int number;
    double real;
    Object reference;
    boolean isBusy;
    final int[] cells = new int[4];
    OverwrittenStores next;
    long seen;

    /** Recursive, so that it stays a call. */
    void look(int depth) {
        if (depth > 0) {
            look(depth - 1);
            look(depth - 1);
        } else {
            seen += number + (long) real + cells[1] + (reference == this ? 1 : 0);
        }
    }

    static void fail(int depth, int turn) {
        if (depth > 0) {
            fail(depth - 1, turn);
            fail(depth - 1, turn);
        } else if (turn == 3) {
            throw FAILURE;
        }
    }

    static final RuntimeException FAILURE = new RuntimeException();

    long field(int count) {
        for (int i = 0; ; i++) {
            number = i;
            if (i == count) break;
            isBusy = true;
            look(3);
        }
        number = 0;
        return seen;
    }

    long floatingField(int count) {
        for (int i = 0; ; i++) {
            look(3);
            real = i;
            if (i == count) break;
        }
        real = 0;
        return seen;
    }

    long referenceField(int count) {
        for (int i = 0; ; i++) {
            reference = this;
            if (i == count) break;
            isBusy = true;
            look(3);
        }
        reference = null;
        return seen;
    }

    long element(int[] array, int count) {
        array[1] = 0;
        for (int i = 0; ; i++) {
            array[1] = i;
            if (i == count) break;
            isBusy = true;
            look(3);
        }
        array[1] = 0;
        return seen;
    }

    long handler(int count) {
        for (int i = 0; ; i++) {
            number = i;
            if (i == count) break;
            isBusy = true;
            try {
                fail(3, i);
            } catch (RuntimeException e) {
                look(3);
            }
        }
        number = 0;
        return seen;
    }

    long alias(OverwrittenStores same, int count) {
        long sum = same.number;
        for (int i = 0; ; i++) {
            sum += same.number;
            number = i;
            if (i == count) break;
        }
        number = 0;
        return sum;
    }

    /** The cursor and the result share a slot of the frame. */
    long search(int wanted) {
        OverwrittenStores found = null;
        int index = 0;
        for (OverwrittenStores at = this; at != null; at = at.next) {
            if (index++ == wanted) {
                found = at;
                break;
            }
            at.isBusy = true;
            fail(3, 0);
        }
        fail(3, 0);
        return found == null ? -1 : found.seen;
    }

    void check(String name, LongSupplier work) {
        long total = 0;
        for (int round = 0; round < 6_000; round++) {
            seen = 0;
            total += work.getAsLong();
        }
        System.out.println(name + " " + total);
    }

    public static void main(String[] args) {
        OverwrittenStores it = new OverwrittenStores(), last = it;
        for (int i = 1; i < 6; i++) {
            last = last.next = new OverwrittenStores();
            last.seen = i;
        }
        int[] turn = {0};
        it.check("field", () -> it.field(5));
        it.check("floating field", () -> it.floatingField(5));
        it.check("reference field", () -> it.referenceField(5));
        it.check("element", () -> it.element(it.cells, 5));
        it.check("handler", () -> it.handler(5));
        it.check("alias", () -> it.alias(it, 5));
        it.check("root", () -> it.search(turn[0]++ % 8));
    }
}
