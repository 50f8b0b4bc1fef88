// Thread keeps its random seeds on a cache line of their own, and each subclass's fields are padded away from those.
// until: 17
import java.lang.reflect.Field;
import sun.misc.Unsafe;

public class PaddedThreads {
    static class Worker extends Thread { byte flag; long count; Object task; }
    static class Idle extends Worker { }
    static class Foreman extends Idle { byte rank; }

    public static void main(String[] args) throws Exception {
        Field instance = Unsafe.class.getDeclaredField("theUnsafe");
        instance.setAccessible(true);
        Unsafe unsafe = (Unsafe) instance.get(null);
        Class<?> queue = Class.forName("java.util.concurrent.ForkJoinPool$WorkQueue");
        Class<?> node = Class.forName("java.util.concurrent.Exchanger$Node");
        for (Class<?> type : new Class<?>[] {Thread.class, Worker.class, Foreman.class, queue, node}) {
            for (Field field : type.getDeclaredFields()) {
                if (java.lang.reflect.Modifier.isStatic(field.getModifiers())) continue;
                System.out.println(type.getSimpleName() + "." + field.getName() + " " + unsafe.objectFieldOffset(field));
            }
        }
    }
}
