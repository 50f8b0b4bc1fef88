import java.lang.management.ManagementFactory;

/** Uses a class in every way that needs its initialisation, from a hot loop that its initialiser calls. */
public class HotTable {
    static final int TURNS = 100_000;

    static class Table {
        static final int[] CELLS = new int[64];
        static int count;
        static final long EARLY = bytesForEachTurn();

        final int number = count++;

        static int cell(int i) {
            return CELLS[i & 63]++;
        }
    }

    static int fill(int turns) {
        int sum = 0;
        for (int i = 0; i < turns; i++) sum += Table.cell(new Table().number) + Table.count;
        return sum;
    }

    static long bytesForEachTurn() {
        var threads = (com.sun.management.ThreadMXBean) ManagementFactory.getThreadMXBean();
        for (int i = 0; i < 3_000; i++) fill(10);
        long before = threads.getCurrentThreadAllocatedBytes();
        fill(TURNS);
        return (threads.getCurrentThreadAllocatedBytes() - before) / TURNS;
    }

    public static void main(String[] args) {
        System.out.println("while initialising: " + Table.EARLY + " bytes a turn");
        System.out.println("afterwards: " + bytesForEachTurn() + " bytes a turn");
    }
}
