// javac: --add-exports java.base/jdk.internal.vm.annotation=ALL-UNNAMED
// flags: --add-opens java.base/java.lang=ALL-UNNAMED
// @Contended on classes, fields and groups. It counts in the platform loader, and by default not in the application's.
import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import jdk.internal.vm.annotation.Contended;
import sun.misc.Unsafe;

public class ContendedGroups {
    @Contended static class Whole { byte b; long l; Object o; int i; }
    static class BelowWhole extends Whole { byte c; long m; short s; }
    static class Alone { @Contended byte b; long l; @Contended("") long m; @Contended("") Object o; byte c; }
    static class Groups {
        @Contended("y") Object o; @Contended("x") byte b; int i; @Contended("y") byte c; @Contended("x") long l;
        @Contended("y") long m;
    }
    static class SameNames extends Groups { @Contended("x") int j; byte d; }
    @Contended("named") static class Both { @Contended("named") int i; long l; }
    static class Holed { long l; }
    @Contended static class WholeBelowHole extends Holed { int i; }
    static class FieldBelowHole extends Holed { @Contended long m; int i; }
    @Contended static class Empty { }
    static class BelowEmpty extends Empty { long l; int i; }
    static class OnlyStatic { @Contended static int counter; long l; }
    static class BelowStatic extends OnlyStatic { int i; }
    static class Between extends BelowStatic { }
    static class FarBelow extends Between { long m; int j; }

    public static void main(String[] args) throws Exception {
        Field instance = Unsafe.class.getDeclaredField("theUnsafe");
        instance.setAccessible(true);
        Unsafe unsafe = (Unsafe) instance.get(null);
        Method define = ClassLoader.class.getDeclaredMethod("defineClass", String.class, byte[].class, int.class, int.class);
        define.setAccessible(true);
        String names = "Whole BelowWhole Alone Groups SameNames Both Holed WholeBelowHole FieldBelowHole Empty "
                + "BelowEmpty OnlyStatic BelowStatic Between FarBelow";
        print(unsafe, Class.forName("ContendedGroups$Groups"));
        for (String name : names.split(" ")) {
            byte[] bytes = ContendedGroups.class.getResourceAsStream("ContendedGroups$" + name + ".class").readAllBytes();
            print(unsafe, (Class<?>) define.invoke(ClassLoader.getPlatformClassLoader(), null, bytes, 0, bytes.length));
        }
    }

    static void print(Unsafe unsafe, Class<?> type) throws Exception {
        var threads = (com.sun.management.ThreadMXBean) java.lang.management.ManagementFactory.getThreadMXBean();
        long size = Long.MAX_VALUE;
        for (int i = 0; i < 3; i++) {
            long before = threads.getCurrentThreadAllocatedBytes();
            kept = unsafe.allocateInstance(type);
            size = Math.min(size, threads.getCurrentThreadAllocatedBytes() - before);
        }
        System.out.print(type.getName() + ", " + size + " bytes:");
        for (Field field : type.getDeclaredFields()) {
            if (Modifier.isStatic(field.getModifiers())) continue;
            System.out.print(" " + field.getName() + "@" + unsafe.objectFieldOffset(field));
        }
        System.out.println();
    }

    static Object kept;
}
