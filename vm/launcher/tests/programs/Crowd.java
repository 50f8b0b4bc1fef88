import java.lang.invoke.MethodHandles;
import java.lang.management.ManagementFactory;
import java.lang.management.MemoryPoolMXBean;
import java.lang.management.MemoryUsage;
import java.util.ArrayList;
import java.util.List;
import java.util.function.IntUnaryOperator;

/** Twice fills the code cache with the code of hidden classes, and then lets them be unloaded. */
public class Crowd {
    public static class Guest implements IntUnaryOperator {
        static int[] cells = new int[8];

        static int work(int n) {
            return cells[n & 7]++ + cells[n >> 1 & 7]++ + cells[n >> 2 & 7]++;
        }

        @Override
        public int applyAsInt(int calls) {
            int sum = 0;
            for (int i = 0; i < calls; i++) sum += work(i);
            return sum;
        }
    }

    static int[] cells = new int[8];

    /** Its code is larger than the room that `crowd` leaves. */
    static int work(int n) {
        int sum = 0;
        sum += cells[n >> 0 & 7]++ + cells[n >> 1 & 7]++ + cells[n >> 2 & 7]++ + cells[n >> 3 & 7]++;
        sum += cells[n >> 4 & 7]++ + cells[n >> 5 & 7]++ + cells[n >> 6 & 7]++ + cells[n >> 7 & 7]++;
        sum += cells[n >> 8 & 7]++ + cells[n >> 9 & 7]++ + cells[n >> 10 & 7]++ + cells[n >> 11 & 7]++;
        sum += cells[n >> 12 & 7]++ + cells[n >> 13 & 7]++ + cells[n >> 14 & 7]++ + cells[n >> 15 & 7]++;
        sum += cells[n >> 16 & 7]++ + cells[n >> 17 & 7]++ + cells[n >> 18 & 7]++ + cells[n >> 19 & 7]++;
        sum += cells[n >> 20 & 7]++ + cells[n >> 21 & 7]++ + cells[n >> 22 & 7]++ + cells[n >> 23 & 7]++;
        return sum;
    }

    static void heat() {
        for (int i = 0; i < 2_000; i++) work(i);
    }

    static long room() {
        for (MemoryPoolMXBean pool : ManagementFactory.getMemoryPoolMXBeans()) {
            MemoryUsage usage = pool.getUsage();
            if (pool.getName().equals("CodeCache")) return usage.getMax() - usage.getUsed();
        }
        throw new AssertionError("no code cache");
    }

    static IntUnaryOperator hotGuest() throws Exception {
        byte[] bytes = Crowd.class.getResourceAsStream("Crowd$Guest.class").readAllBytes();
        Class<?> hidden = MethodHandles.lookup().defineHiddenClass(bytes, true).lookupClass();
        IntUnaryOperator guest = (IntUnaryOperator) hidden.getConstructor().newInstance();
        guest.applyAsInt(1_200);
        return guest;
    }

    static void crowd() throws Exception {
        List<IntUnaryOperator> guests = new ArrayList<>();
        while (room() > 1024 && guests.size() < 1_000) guests.add(hotGuest());
        heat();
        for (int i = 0; i < 10; i++) guests.add(hotGuest());
    }

    public static void main(String[] args) throws Exception {
        for (int round = 0; round < 2; round++) {
            crowd();
            System.gc();
            System.out.println("unloaded");
            heat();
        }
    }
}
