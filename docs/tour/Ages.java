import java.util.ArrayList;
import java.util.List;

/** Keeps so many kilobytes in small arrays, and then makes so many megabytes of garbage. */
public class Ages {
    static final List<byte[]> kept = new ArrayList<>();
    static byte[] garbage;

    public static void main(String[] args) {
        for (int i = Integer.parseInt(args[0]); i > 0; i--) kept.add(new byte[1008]);
        for (int i = Integer.parseInt(args[1]) * 1024; i > 0; i--) garbage = new byte[1008];
    }
}
