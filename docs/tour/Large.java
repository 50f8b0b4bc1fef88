/** Makes one array of so many megabytes, and then fills eden. */
public class Large {
    static byte[] kept;

    public static void main(String[] args) {
        kept = new byte[(Integer.parseInt(args[0]) << 20) - 16];
        Ages.main(new String[] {"0", "9"});
    }
}
