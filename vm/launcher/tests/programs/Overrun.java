/** Forces full collections while cycles, slowed by a long list, run back to back. Its one argument says how. */
public class Overrun {
    record Node(Node next) {}

    static Node list;
    static byte[] sink;

    public static void main(String[] args) throws InterruptedException {
        for (int i = 0; i < 200_000; i++) {
            list = new Node(list);
        }
        System.gc();
        for (int round = 0; round < 40; round++) {
            Thread.sleep(round % 4);
            if (args[0].equals("explicit")) {
                System.gc();
            } else {
                sink = null;
                sink = new byte[4 << 20];
            }
        }
    }
}
