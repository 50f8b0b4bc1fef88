// javac: --add-exports java.base/jdk.internal.vm.annotation=ALL-UNNAMED
// flags: -XX:-RestrictContended
// Without the restriction, @Contended counts in the application's classes too.
import java.lang.reflect.Field;
import jdk.internal.vm.annotation.Contended;
import sun.misc.Unsafe;

public class ContendedAnywhere {
    @Contended long counter;

    public static void main(String[] args) throws Exception {
        Field instance = Unsafe.class.getDeclaredField("theUnsafe");
        instance.setAccessible(true);
        Unsafe unsafe = (Unsafe) instance.get(null);
        System.out.println(unsafe.objectFieldOffset(ContendedAnywhere.class.getDeclaredField("counter")));
    }
}
