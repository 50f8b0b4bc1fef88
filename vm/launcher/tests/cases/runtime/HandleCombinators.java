// Every kind of direct method handle, the combinators, call sites that change, and var handles, cold and hot.
import static java.lang.invoke.MethodHandles.*;
import static java.lang.invoke.MethodType.methodType;

import java.lang.invoke.*;
import java.nio.ByteOrder;
import java.util.*;

public class HandleCombinators {
    interface Greeter { default String greet() { return "default " + secret(); } private String secret() { return "secret"; } }
    static class Base implements Greeter { String name() { return "base"; } }
    static class Derived extends Base {
        static long total;
        volatile Object slot;
        @Override String name() { return "derived"; }
        static Lookup lookup() { return MethodHandles.lookup(); }
    }
    static class Lazy { static { System.out.println("Lazy initialised"); } static int answer() { return 42; } }

    static double mix(int a, long b, float c, Object d, double e) { return a + b + c + d.hashCode() + e; }
    static int step(int sum, int i) { return sum + i; }
    static String recover(RuntimeException e) { return "caught " + e.getMessage(); }

    interface Action { Object run() throws Throwable; }

    static void show(String what, Action action) {
        Object result = null;
        for (int i = 0; i < 300; i++) {
            try {
                result = action.run();
            } catch (Throwable e) {
                result = e.getClass().getName();
            }
            if (i == 150) System.gc();
        }
        System.out.println(what + ": " + result);
    }

    public static void main(String[] args) throws Throwable {
        Lookup lookup = lookup();
        Class<?> self = HandleCombinators.class;
        MethodType text = methodType(String.class);
        Derived derived = new Derived();
        show("virtual", () -> lookup.findVirtual(Base.class, "name", text).invoke(derived));
        show("special", () -> Derived.lookup().findSpecial(Base.class, "name", text, Derived.class).invoke(derived));
        show("default through a class", () -> lookup.findVirtual(Base.class, "greet", text).invoke(derived));
        show("private in an interface", () -> lookup.findVirtual(Greeter.class, "secret", text).invoke(derived));
        show("Object's through an interface", () -> lookup.findVirtual(List.class, "toString", text).invoke(List.of(1)));
        show("array clone", () -> ((int[]) lookup.findVirtual(int[].class, "clone", methodType(Object.class)).invoke(new int[3])).length);
        show("null receiver", () -> lookup.findVirtual(Base.class, "name", text).invoke(null));
        show("missing", () -> lookup.findVirtual(Base.class, "nope", text));
        show("wrong kind", () -> lookup.findStatic(Base.class, "name", text));
        show("private elsewhere", () -> lookup.findGetter(String.class, "value", byte[].class));
        show("wrong type", () -> (int) constant(long.class, 1L).invokeExact());
        MethodHandle lazy = lookup.findStatic(Lazy.class, "answer", methodType(int.class));
        System.out.println("found");
        show("static", () -> (int) lazy.invokeExact());
        MethodHandle mix = lookup.findStatic(self, "mix", methodType(double.class, int.class, long.class, float.class, Object.class, double.class));
        show("spread", () -> mix.invokeWithArguments(1, 2L, 3f, "a", 0.5));
        show("bound", () -> insertArguments(mix, 1, 1L << 40, 2f).invoke(1, "b", 1));
        show("invoker", () -> invoker(mix.type()).invoke(mix, 1, 2L, 3f, "c", 4.0));
        show("loop", () -> countedLoop(constant(int.class, 100), constant(int.class, 0), lookup.findStatic(self, "step", methodType(int.class, int.class, int.class))).invoke());
        MethodHandle thrower = throwException(String.class, RuntimeException.class).bindTo(new RuntimeException("x"));
        show("catch", () -> catchException(thrower, RuntimeException.class, lookup.findStatic(self, "recover", methodType(String.class, RuntimeException.class))).invoke());
        show("constructor", () -> lookup.findConstructor(StringBuilder.class, methodType(void.class, String.class)).invoke("made"));
        show("revealed", () -> lookup.revealDirect(lookup.unreflect(Greeter.class.getMethod("greet"))));
        show("reflected invoke", () -> MethodHandle.class.getMethod("invokeExact", Object[].class).invoke(lazy, (Object) new Object[0]));
        MutableCallSite site = new MutableCallSite(constant(int.class, 0));
        MethodHandle dynamic = site.dynamicInvoker();
        show("call site", () -> { site.setTarget(constant(int.class, (int) dynamic.invokeExact() + 1)); return dynamic.invoke(); });
        VarHandle total = lookup.findStaticVarHandle(Derived.class, "total", long.class), slot = lookup.findVarHandle(Derived.class, "slot", Object.class);
        show("static var", () -> total.getAndAdd(3L));
        show("instance var", () -> slot.getAndSet(derived, new StringBuilder("young")));
        byte[] bytes = {1, 2, 3, 4, 5, 6, 7, 8, 9};
        show("unaligned view", () -> Long.toHexString((long) byteArrayViewVarHandle(long[].class, ByteOrder.BIG_ENDIAN).get(bytes, 1)));
    }
}
