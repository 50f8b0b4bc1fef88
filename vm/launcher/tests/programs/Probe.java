import java.lang.management.ManagementFactory;
import java.util.Arrays;

/** Reports how the VM was launched. The first argument says what to print. */
public class Probe {
    static int depth;

    static class Inner {}

    static void recurse() {
        depth++;
        recurse();
    }

    public static void main(String[] args) throws Exception {
        String[] rest = Arrays.copyOfRange(args, 1, args.length);
        switch (args[0]) {
            case "arguments" -> System.out.println(Arrays.toString(rest));
            case "options" -> System.out.println(ManagementFactory.getRuntimeMXBean().getInputArguments());
            case "properties" -> {
                for (String name : rest) System.out.println(System.getProperty(name));
            }
            case "assertions" -> {
                for (Class<?> type : new Class<?>[] {Probe.class, Inner.class, java.util.BitSet.class}) {
                    System.out.print(type.desiredAssertionStatus() ? "+" : "-");
                }
            }
            case "opens" -> System.out.println(Object.class.getModule().isOpen("java.lang", Probe.class.getModule()));
            case "direct" -> System.out.println(java.nio.ByteBuffer.allocateDirect(1 << 20).capacity());
            case "depth" -> {
                try {
                    recurse();
                } catch (StackOverflowError expected) {
                    System.out.print(depth);
                }
            }
            case "exit" -> {
                System.gc();
                System.exit(3);
            }
            case "exhaust" -> {
                try {
                    System.out.println(new long[1 << 28].length);
                } catch (OutOfMemoryError expected) {
                    System.out.println("caught");
                }
            }
            case "threads" -> {
                try {
                    while (true) {
                        Thread idler = new Thread(null, java.util.concurrent.locks.LockSupport::park, "idler", 1 << 30);
                        idler.setDaemon(true);
                        idler.start();
                    }
                } catch (OutOfMemoryError expected) {
                    System.out.println(expected.getMessage() + " in " + expected.getStackTrace()[0].getMethodName());
                }
            }
            case "crash" -> {
                System.gc();
                var field = sun.misc.Unsafe.class.getDeclaredField("theUnsafe");
                field.setAccessible(true);
                ((sun.misc.Unsafe) field.get(null)).putInt(8, 0);
            }
            case "halt" -> {
                System.gc();
                Runtime.getRuntime().halt(3);
            }
            case "verbose" -> {
                System.err.println("gc " + ManagementFactory.getMemoryMXBean().isVerbose());
                System.err.println("classes " + ManagementFactory.getClassLoadingMXBean().isVerbose());
            }
            default -> throw new IllegalArgumentException(args[0]);
        }
    }
}
