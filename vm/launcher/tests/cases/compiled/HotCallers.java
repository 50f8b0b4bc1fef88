// Methods that ask who called them, and access checks that walk the stack, see inlined frames as frames.
// until: 21
// flags: -Djava.security.manager=allow
import java.lang.invoke.MethodHandles;
import java.lang.reflect.*;
import java.security.*;
import java.util.*;
import java.util.concurrent.Callable;
import java.util.function.*;

@SuppressWarnings("removal")
public class HotCallers {
    static final int CALLS = 20_000;
    static final StackWalker WALKER = StackWalker.getInstance(StackWalker.Option.RETAIN_CLASS_REFERENCE);
    static final Permission PERMISSION = new RuntimePermission("hot");

    static class Near {
        static Class<?> lookup() { return MethodHandles.lookup().lookupClass(); }
        static Class<?> caller() { return WALKER.getCallerClass(); }
    }

    static class Far {
        static Class<?> caller() { return Near.caller(); }
    }

    /** Defined again by a loader of its own, with no permissions. */
    public static class Guest implements Function<Supplier<Object>, Object>, Callable<Object>, FieldReader {
        public Object apply(Supplier<Object> action) { return action.get(); }
        public Object call() throws ClassNotFoundException { return Class.forName("HotCallers$Guest"); }
        public Object read(Field field) throws IllegalAccessException { return field.get(null); }
    }

    public interface FieldReader { Object read(Field field) throws IllegalAccessException; }

    static String secret = "secret";

    static Object defineGuest() throws Exception {
        byte[] bytes = HotCallers.class.getResourceAsStream("HotCallers$Guest.class").readAllBytes();
        Class<?> guest = new ClassLoader(HotCallers.class.getClassLoader()) {
            Class<?> define() { return defineClass(null, bytes, 0, bytes.length, new ProtectionDomain(null, new Permissions())); }
        }.define();
        return guest.getConstructor().newInstance();
    }

    static Object check() {
        AccessController.checkPermission(PERMISSION);
        return "allowed";
    }

    static Object privileged() { return AccessController.doPrivileged((PrivilegedAction<Object>) HotCallers::check); }

    static Object within(AccessControlContext context) {
        return AccessController.doPrivileged((PrivilegedAction<Object>) HotCallers::check, context);
    }

    interface Call { Object run(boolean late) throws Exception; }

    /** Counts each outcome. One call in a hundred is late, once the code is hot. */
    static void count(String name, Call call) {
        Map<Object, Integer> outcomes = new LinkedHashMap<>();
        for (int i = 0; i < CALLS + 2000; i++) {
            Object outcome;
            try {
                outcome = call.run(i >= CALLS && i % 100 == 0);
            } catch (Exception e) {
                outcome = e.getClass();
            }
            outcomes.merge(outcome, 1, Integer::sum);
        }
        System.out.println(name + " " + outcomes);
    }

    @SuppressWarnings("unchecked")
    public static void main(String[] args) throws Exception {
        Object stranger = defineGuest();
        Guest local = new Guest();
        Field field = HotCallers.class.getDeclaredField("secret");
        Method caller = Near.class.getDeclaredMethod("caller");
        count("lookup", late -> late ? MethodHandles.lookup().lookupClass() : Near.lookup());
        count("caller", late -> late ? Near.caller() : Far.caller());
        count("caller through reflection", late -> caller.invoke(null));
        count("forName finds the local class", late -> ((Callable<?>) (late ? stranger : local)).call() == Guest.class);
        count("reflective access", late -> ((FieldReader) (late ? stranger : local)).read(field));

        Policy.setPolicy(new Policy() {
            @Override public boolean implies(ProtectionDomain domain, Permission permission) { return true; }
        });
        System.setSecurityManager(new SecurityManager());
        var guest = (Function<Supplier<Object>, Object>) stranger;
        var trusted = AccessController.getContext();
        var tainted = (AccessControlContext) guest.apply(AccessController::getContext);
        count("a guest on the stack", late -> (late ? guest : local).apply(HotCallers::check));
        count("a guest below doPrivileged", late -> guest.apply(late ? HotCallers::check : HotCallers::privileged));
        count("a guest above doPrivileged", late -> AccessController.doPrivileged(
                (PrivilegedAction<Object>) () -> (late ? guest : local).apply(HotCallers::check)));
        count("a context", late -> within(late ? tainted : trusted));
    }
}
