// Defining, running and dropping 100,000 classes, half of them hidden, leaves resident memory flat.
// While memory is measured, the program collects by itself: how far a concurrent cycle lags depends on the scheduler.
// until: 21
// javac: --add-exports java.base/jdk.internal.org.objectweb.asm=ALL-UNNAMED
// flags: -Xms32m -Xmx32m -XX:+AlwaysPreTouch --add-exports java.base/jdk.internal.org.objectweb.asm=ALL-UNNAMED
import static jdk.internal.org.objectweb.asm.Opcodes.*;

import java.lang.invoke.MethodHandles;
import java.lang.management.ManagementFactory;
import java.nio.file.*;
import jdk.internal.org.objectweb.asm.*;

public class ClassChurn {
    static final int CLASSES = 100_000;
    public static long sum;

    /** A class with its own name, string and static, and an initialiser that makes an array of it. */
    static byte[] classNumbered(int number) {
        ClassWriter writer = new ClassWriter(0);
        String name = "Made" + number;
        writer.visit(V17, ACC_PUBLIC, name, null, "java/lang/Object", null);
        writer.visitField(ACC_STATIC, "all", "Ljava/lang/Object;", null, null);
        MethodVisitor m = writer.visitMethod(ACC_STATIC, "<clinit>", "()V", null, null);
        m.visitInsn(ICONST_1);
        m.visitTypeInsn(ANEWARRAY, name);
        m.visitFieldInsn(PUTSTATIC, name, "all", "Ljava/lang/Object;");
        m.visitLdcInsn("text of " + name);
        m.visitMethodInsn(INVOKESTATIC, "ClassChurn", "count", "(Ljava/lang/String;)V", false);
        m.visitInsn(RETURN);
        m.visitMaxs(1, 0);
        return writer.toByteArray();
    }

    public static void count(String text) { sum += text.length(); }

    static long residentKilobytes() throws Exception {
        String line = Files.readAllLines(Path.of("/proc/self/status")).stream().filter(it -> it.startsWith("VmRSS")).findFirst().get();
        return Long.parseLong(line.replaceAll("\\D", ""));
    }

    static void churn(int first, int last) throws Exception {
        for (int number = first; number <= last; number++) {
            byte[] bytes = classNumbered(number);
            if (number % 2 == 0) {
                MethodHandles.lookup().defineHiddenClass(bytes, true);
            } else {
                var loader = new ClassLoader() { Class<?> define() { return defineClass(null, bytes, 0, bytes.length); } };
                Class.forName(loader.define().getName(), true, loader);
            }
        }
    }

    static long unloaded() { return ManagementFactory.getClassLoadingMXBean().getUnloadedClassCount(); }

    public static void main(String[] args) throws Exception {
        long early = 0;
        for (int done = 0; done < 70_000; done += 2_000) {
            if (done == 10_000) early = residentKilobytes();
            churn(done + 1, done + 2_000);
            System.gc();
        }
        long growth = residentKilobytes() - early;
        System.err.println("grew by " + growth + " kB");
        System.out.println("60,000 added under 200 bytes each: " + (growth * 1024 < 60_000 * 200));

        long before = unloaded();
        churn(70_001, CLASSES);
        System.out.println("the VM unloaded unasked: " + (unloaded() > before + 1_000));
        System.gc();
        System.out.println("all were unloaded: " + (unloaded() >= CLASSES));
        System.out.println("sum " + sum);
    }
}
