/** Makes 100M of small arrays, and keeps one in 64 of them until 32M more have been made. */
public class Cohorts {
    static final byte[][] kept = new byte[512][];
    static byte[] garbage;

    public static void main(String[] args) {
        for (int i = 0; i < 100 * 1024; i++) {
            garbage = new byte[1008];
            if (i % 64 == 0) kept[i / 64 % kept.length] = garbage;
        }
    }
}
