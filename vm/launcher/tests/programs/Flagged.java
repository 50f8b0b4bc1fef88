import com.sun.management.HotSpotDiagnosticMXBean;
import java.lang.management.ManagementFactory;
import java.util.Arrays;

/** Shows what flags have done. The first argument says what to print. */
public class Flagged {
    static int framesAt(int depth) {
        return depth > 2 ? framesAt(depth - 1) : new Throwable().getStackTrace().length;
    }

    static int framesOfExhaustionAt(int depth) {
        try {
            return depth > 2 ? framesOfExhaustionAt(depth - 1) : new long[1 << 28].length;
        } catch (OutOfMemoryError expected) {
            return expected.getStackTrace().length;
        }
    }

    public static void main(String[] args) throws Exception {
        switch (args[0]) {
            case "read" -> {
                var bean = ManagementFactory.getPlatformMXBean(HotSpotDiagnosticMXBean.class);
                for (String name : Arrays.copyOfRange(args, 1, args.length)) {
                    try {
                        var option = bean.getVMOption(name);
                        System.out.println(option.getValue() + " " + option.getOrigin());
                    } catch (IllegalArgumentException unknown) {
                        System.out.println(unknown.getMessage());
                    }
                }
            }
            case "processors" -> System.out.print(Runtime.getRuntime().availableProcessors());
            case "boxes" -> {
                int greatest = 0;
                while (Integer.valueOf(greatest + 1) == Integer.valueOf(greatest + 1)) greatest++;
                System.out.print(greatest);
            }
            case "padding" -> {
                var unsafe = sun.misc.Unsafe.class.getDeclaredField("theUnsafe");
                unsafe.setAccessible(true);
                var value = Class.forName("java.util.concurrent.atomic.Striped64$Cell").getDeclaredField("value");
                System.out.print(((sun.misc.Unsafe) unsafe.get(null)).objectFieldOffset(value));
            }
            case "frames" -> System.out.print(framesAt(2000));
            case "exhausted-frames" -> System.out.print(framesOfExhaustionAt(2000));
            case "exhaust-together" -> {
                for (int i = 0; i < 4; i++) {
                    new Thread(() -> {
                        framesOfExhaustionAt(0);
                        System.out.println("caught");
                    }).start();
                }
            }
            default -> throw new IllegalArgumentException(args[0]);
        }
    }
}
