import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.ArrayList;
import java.util.List;

/** Obeys one command a line, answers each with "done", and ends with its input. Between commands it allocates nothing. */
public class Resident {
    static final class Kept { long value; }

    static final class Dropped { long value; }

    static final List<Kept> kept = new ArrayList<>();
    static volatile Object sink;

    public static void main(String[] arguments) throws Exception {
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
        System.out.println("ready");
        for (String line; (line = input.readLine()) != null; ) {
            String[] words = line.split(" ");
            obey(words[0], words.length > 1 ? Integer.parseInt(words[1]) : 0);
            System.out.println("done");
        }
    }

    static void obey(String command, int number) {
        switch (command) {
            case "keep" -> { for (int i = 0; i < number; i++) kept.add(new Kept()); }
            case "drop" -> { for (int i = 0; i < number; i++) sink = new Dropped(); }
            case "churn" -> { for (int i = 0; i < number * 1024; i++) sink = new byte[1024 - 16]; } // megabytes
            case "null" -> {
                try {
                    sink.hashCode();
                } catch (NullPointerException e) {
                    System.out.println(e.getMessage());
                }
            }
            case "exhaust" -> {
                try {
                    sink = new long[1 << 28];
                } catch (OutOfMemoryError e) {
                    System.out.println("survived");
                }
            }
            case "inflate" -> System.setProperty("inflated", "x".repeat(number << 20));
            case "gc" -> System.gc();
            case "exit" -> System.exit(number);
            case "halt" -> Runtime.getRuntime().halt(number);
            default -> throw new IllegalArgumentException(command);
        }
        sink = null;
    }
}
