import java.net.URI;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.LockSupport;
import java.util.spi.ToolProvider;

/** Reports on the process and on java.home. The first argument says what to print. */
public class Surroundings {
    static final Path HOME = Path.of(System.getProperty("java.home"));

    public static void main(String[] args) throws Exception {
        switch (args[0]) {
            case "identify" -> System.out.println(System.getProperty("java.vm.name") + " in " + HOME);
            case "child" -> System.out.println(System.getProperty("java.vm.name") + " in " + HOME + " " + System.getenv());
            case "fork" -> {
                ProcessBuilder child = self(HOME.resolve("bin/java").toString(), "child");
                child.environment().clear();
                child.environment().put("odd.name", "kept");
                System.exit(child.start().waitFor());
            }
            case "fork-command" -> System.exit(self(ProcessHandle.current().info().command().get(), "identify").start().waitFor());
            case "library" -> useLibrary();
            case "alive" -> {
                Thread thread = new Thread(() -> System.out.print(Thread.currentThread().isAlive() + " "));
                System.out.print(thread.isAlive() + " ");
                thread.start();
                thread.join();
                System.out.println(thread.isAlive());
            }
            case "threads" -> {
                startThreads(Integer.parseInt(args[1]));
                System.out.print(Files.readString(Path.of(args[2])));
            }
            case "terminate" -> {
                Runtime.getRuntime().addShutdownHook(new Thread(() -> System.out.println("hook")));
                new ProcessBuilder("sh", "-c", "kill -" + args[1] + " " + ProcessHandle.current().pid()).start().waitFor();
                Thread.sleep(60_000);
            }
            default -> throw new IllegalArgumentException(args[0]);
        }
    }

    static ProcessBuilder self(String java, String what) {
        return new ProcessBuilder(java, "-cp", System.getProperty("java.class.path"), "Surroundings", what).inheritIO();
    }

    /** Uses the image through jrt-fs.jar, the configuration, the compiler and a tool, all by way of java.home. */
    static void useLibrary() throws Exception {
        List<String> found = new ArrayList<>();
        try (var image = FileSystems.newFileSystem(URI.create("jrt:/"), Map.of("java.home", HOME.toString()))) {
            found.add("" + Files.exists(image.getPath("/modules/java.base/java/lang/Object.class")));
        }
        found.add("" + (java.security.Security.getProperty("keystore.type") != null));
        Files.writeString(Path.of("Empty.java"), "class Empty {}");
        found.add("" + (ToolProvider.findFirst("javac").get().run(System.out, System.err, "--release", "11", "Empty.java") == 0));
        found.add("" + (new ProcessBuilder(HOME.resolve("bin/jar").toString(), "--version").start().waitFor() == 0));
        System.out.println(String.join(" ", found));
    }

    static void startThreads(int count) throws InterruptedException {
        CountDownLatch started = new CountDownLatch(count);
        for (int i = 0; i < count; i++) {
            Thread thread = new Thread(() -> {
                started.countDown();
                while (true) LockSupport.park();
            });
            thread.setDaemon(true);
            thread.start();
        }
        started.await();
    }
}
