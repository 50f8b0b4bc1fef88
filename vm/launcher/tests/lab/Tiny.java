import java.nio.file.Files;
import java.nio.file.Path;

/** A user's program that ends as its first argument says. */
public class Tiny {
    static byte[][] kept;

    public static void main(String[] args) throws Exception {
        switch (args[0]) {
            case "hold" -> kept = new byte[Integer.parseInt(args[1]) * 16][64 << 10];
            case "churn" -> {
                kept = new byte[100][];
                for (int i = 0; i < 30_000; i++) kept[i % kept.length] = new byte[1000];
            }
            case "echo" -> System.out.print(args[1]);
            case "throw" -> throw new IllegalStateException("on purpose");
            case "sleep" -> {
                Files.copy(Path.of("/proc/self/stat"), Path.of("draft"));
                Files.move(Path.of("draft"), Path.of("asleep"));
                Thread.sleep(60_000);
            }
            default -> throw new IllegalArgumentException(args[0]);
        }
    }
}
