// flags: --add-opens java.base/java.lang.invoke=ALL-UNNAMED
// A handle on a linker method or on invokeBasic has the arity that it was found with, and can be called.
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;

public class LinkerHandles {
    interface Sized { long size(); }
    static class Box implements Sized { public long size() { return 7; } }
    static class Crate extends Box { public long size() { return 8; } }

    static long lengthOf(Object text) { return text.toString().length(); }

    public static void main(String[] args) throws Throwable {
        var field = MethodHandles.Lookup.class.getDeclaredField("IMPL_LOOKUP");
        field.setAccessible(true);
        var trusted = (MethodHandles.Lookup) field.get(null);
        Class<?> memberName = Class.forName("java.lang.invoke.MemberName");
        MethodHandle memberOf = trusted.findVirtual(MethodHandle.class, "internalMemberName", MethodType.methodType(memberName));
        MethodType size = MethodType.methodType(long.class), length = size.appendParameterTypes(Object.class);
        MethodHandle[] targets = {
            trusted.findStatic(LinkerHandles.class, "lengthOf", length), trusted.findSpecial(Box.class, "size", size, Crate.class),
            trusted.findVirtual(Box.class, "size", size), trusted.findVirtual(Sized.class, "size", size),
        };
        String[] kinds = {"Static", "Special", "Virtual", "Interface"};
        for (int i = 0; i < kinds.length; i++) {
            MethodHandle linker = trusted.findStatic(MethodHandle.class, "linkTo" + kinds[i], length.appendParameterTypes(memberName));
            Object member = memberOf.invoke(targets[i]), argument = i == 0 ? "four" : new Crate();
            long sum = 0;
            for (int call = 0; call < 1000; call++) sum += (long) linker.invoke(argument, member);
            System.out.println(kinds[i] + " " + linker.isVarargsCollector() + " " + sum);
        }
        MethodHandle basic = trusted.findVirtual(MethodHandle.class, "invokeBasic", length);
        System.out.println("Basic " + basic.isVarargsCollector() + " " + (long) basic.invoke(targets[0], "three"));
    }
}
