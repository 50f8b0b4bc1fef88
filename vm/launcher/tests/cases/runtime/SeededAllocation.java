// flags: -Xmx32m -XX:Seed=2 -XX:+IgnoreUnrecognizedVMOptions
// gc: Serial
// Under a seed, allocation takes time. So the finalizer gets its turns, however few calls the allocating thread makes.
public class SeededAllocation {
    static Object sink;
    final byte[] payload = new byte[50_000];

    @SuppressWarnings("deprecation")
    protected void finalize() { payload[0] = 1; }

    public static void main(String[] args) {
        for (int i = 0; i < 3000; i++) {
            sink = new SeededAllocation();
            sink = new byte[200_000];
        }
        System.out.println("done");
    }
}
