/** Loads a reference that an incremental collection has yet to reach. */
public class Loads {
    volatile Object field = new Object();

    static Object load(Loads holder) {
        return holder.field;
    }

    /** A flip copies the holder, which is a root, and the next load comes before any scanning. It reads no other reference. */
    static int churn(Loads holder, int rounds) {
        int count = 0;
        for (int i = 0; i < rounds; i++) {
            holder.latest = new byte[64 + (i & 64)];
            Object loaded = load(holder);
            holder.latest = loaded;
            if (loaded != null) count++;
        }
        return count;
    }

    volatile Object latest;

    public static void main(String[] args) {
        System.out.println(churn(new Loads(), 1_000_000 * Integer.parseInt(args[0])));
    }
}
