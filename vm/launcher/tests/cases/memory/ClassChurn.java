// Defining, running and dropping 100,000 classes, half of them hidden, leaves resident memory flat.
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

    public static void main(String[] args) throws Exception {
        long early = 0;
        for (int number = 1; number <= CLASSES; number++) {
            byte[] bytes = classNumbered(number);
            if (number % 2 == 0) {
                MethodHandles.lookup().defineHiddenClass(bytes, true);
            } else {
                var loader = new ClassLoader() { Class<?> define() { return defineClass(null, bytes, 0, bytes.length); } };
                Class.forName(loader.define().getName(), true, loader);
            }
            if (number % 20_000 == 0) System.err.println(number + " classes: " + residentKilobytes() + " kB");
            if (number == 40_000) early = residentKilobytes();
        }
        System.out.println("sum " + sum);
        System.out.println("the last 60,000 added under 200 bytes each: " + ((residentKilobytes() - early) * 1024 < 60_000 * 200));
        System.gc();
        System.out.println("all were unloaded: " + (ManagementFactory.getClassLoadingMXBean().getUnloadedClassCount() >= CLASSES));
    }
}
