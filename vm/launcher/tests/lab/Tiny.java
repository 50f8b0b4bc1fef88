import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;

/** A user's program that ends as its first argument says. */
public class Tiny {
    static byte[][] kept;

    public static void main(String[] args) throws Exception {
        switch (args[0]) {
            case "hold" -> kept = new byte[Integer.parseInt(args[1]) * 16][64 << 10];
            case "churn" -> churn();
            case "iterate" -> iterate(args[1]);
            case "rush" -> rush();
            case "serve" -> serve();
            case "collector" -> System.out.println(ManagementFactory.getGarbageCollectorMXBeans().get(0).getName());
            case "echo" -> System.out.print(args[1]);
            case "throw" -> throw new IllegalStateException("on purpose");
            case "sleep" -> {
                if (Files.exists(Path.of("asleep"))) return;
                Files.copy(Path.of("/proc/self/stat"), Path.of("draft"));
                Files.move(Path.of("draft"), Path.of("asleep"));
                Thread.sleep(60_000);
            }
            default -> throw new IllegalArgumentException(args[0]);
        }
    }

    static void churn() {
        kept = new byte[100][];
        for (int i = 0; i < 30_000; i++) kept[i % kept.length] = new byte[1000];
    }

    /** Iteration n has n pauses, well away from its ends, and two more follow the last. */
    static void iterate(String format) throws Exception {
        for (int n = 1; n <= Integer.parseInt(System.getenv("MIDDEN_ITERATIONS")); n++) {
            long start = System.nanoTime();
            Thread.sleep(400);
            for (int i = 0; i < n; i++) System.gc();
            Thread.sleep(400);
            System.out.printf(format + "%n", n, (System.nanoTime() - start) / 1_000_000);
        }
        Thread.sleep(400);
        System.gc();
        System.gc();
    }

    /** Fifty iterations that take no time. Each has a pause in the middle of its mark. */
    static void rush() {
        for (int n = 1; n <= 50; n++) {
            System.out.print("iteration " + n);
            System.gc();
            System.out.println(" 1 ms");
        }
        System.gc();
    }

    /** Answers each file called request, until it is stopped. */
    static void serve() throws Exception {
        Runtime.getRuntime().addShutdownHook(new Thread(() -> System.out.println("stopped")));
        while (true) {
            if (Files.exists(Path.of("request"))) {
                churn();
                Files.delete(Path.of("request"));
            }
            Thread.sleep(10);
        }
    }
}
