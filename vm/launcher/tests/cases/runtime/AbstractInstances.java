// Each way of asking for an instance of a class that can have none, and what it throws.
// until: 21
import java.io.Serializable;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.util.concurrent.Callable;
import sun.misc.Unsafe;
import sun.reflect.ReflectionFactory;

public class AbstractInstances {
    public abstract static class Shape implements Serializable { }
    public interface Sized extends Serializable { }

    static class Secretive extends ClassLoader {
        Class<?> copyOf(Class<?> type) throws Exception {
            byte[] bytes = getResourceAsStream(type.getName() + ".class").readAllBytes();
            return defineClass(null, bytes, 0, bytes.length);
        }

        @Override protected Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
            if (name.startsWith("AbstractInstances")) throw new ClassNotFoundException(name);
            return super.loadClass(name, resolve);
        }
    }

    static void attempt(String what, Callable<?> way) {
        String last = null;
        for (int i = 0; i < 40; i++) {
            try {
                System.out.println(what + " made " + way.call().getClass());
            } catch (Throwable e) {
                String outcome = e + ", caused by " + e.getCause();
                if (!outcome.equals(last)) System.out.println(what + ": " + outcome);
                last = outcome;
            }
        }
    }

    public static void main(String[] args) throws Exception {
        ReflectionFactory factory = ReflectionFactory.getReflectionFactory();
        var field = Unsafe.class.getDeclaredField("theUnsafe");
        field.setAccessible(true);
        Unsafe unsafe = (Unsafe) field.get(null);
        for (Class<?> type : new Class<?>[] {Shape.class, Sized.class, Number.class, Class.class}) {
            attempt("serialization", factory.newConstructorForSerialization(type, Object.class.getConstructor())::newInstance);
            attempt("unsafe", () -> unsafe.allocateInstance(type));
        }
        // An accessor finds the class without asking its loader, and a failure to resolve keeps its cause.
        for (Class<?> type : new Class<?>[] {new Secretive().copyOf(Shape.class), int.class}) {
            attempt("unnamed", factory.newConstructorForSerialization(type, Object.class.getConstructor())::newInstance);
        }
        attempt("chosen by serialization", factory.newConstructorForSerialization(Shape.class)::newInstance);
        attempt("own, by serialization", factory.newConstructorForSerialization(Shape.class, Shape.class.getConstructor())::newInstance);
        attempt("reflection", Shape.class.getConstructor()::newInstance);
        var handle = MethodHandles.lookup().findConstructor(Shape.class, MethodType.methodType(void.class));
        attempt("handle", () -> {
            try {
                return handle.invoke();
            } catch (Throwable e) {
                throw new Exception("handle", e);
            }
        });
    }
}
