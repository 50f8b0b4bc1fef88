/** Fills the old generation with blocks of 64K, drops every other one, and then asks for 2M. */
public class Fragments {
    static final byte[][] blocks = new byte[140][];
    static byte[] large;

    public static void main(String[] args) {
        for (int i = 0; i < blocks.length; i++) blocks[i] = new byte[64 << 10];
        for (int i = 0; i < blocks.length; i += 2) blocks[i] = null;
        System.gc();
        large = new byte[(2 << 20) - 16];
    }
}
