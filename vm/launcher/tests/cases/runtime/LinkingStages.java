// When a class is linked, what a failure leaves behind, and the rules that depend on other classes. Each rule is
// tried on the verifier of old class files (49), on version 50, which may fall back to that, and on stack maps (61).
// until: 21
// javac: --add-exports java.base/jdk.internal.org.objectweb.asm=ALL-UNNAMED
// flags: --add-exports java.base/jdk.internal.org.objectweb.asm=ALL-UNNAMED
import static jdk.internal.org.objectweb.asm.Opcodes.*;

import java.lang.invoke.*;
import java.util.concurrent.Callable;
import java.util.function.*;
import jdk.internal.org.objectweb.asm.*;

public class LinkingStages {
    static final String OBJECT = "java/lang/Object", LIST = "java/util/AbstractList";

    static class Definer extends ClassLoader {
        Class<?> define(byte[] bytes) { return defineClass(null, bytes, 0, bytes.length); }
    }

    static byte[] build(int version, String name, String parent, String method, Consumer<MethodVisitor> code) {
        ClassWriter writer = new ClassWriter(0);
        writer.visit(version, ACC_PUBLIC | ACC_SUPER, name, null, parent, null);
        int split = method.indexOf('('), access = method.startsWith("<") ? ACC_PUBLIC : ACC_PUBLIC | ACC_STATIC;
        MethodVisitor m = writer.visitMethod(access, method.substring(0, split), method.substring(split), null, null);
        code.accept(m);
        m.visitMaxs(2, 2);
        return writer.toByteArray();
    }

    static String outcome(Callable<?> action) {
        try {
            action.call();
            return "ok";
        } catch (Throwable e) {
            return e.getClass().getSimpleName();
        }
    }

    static void rule(String what, String method, Consumer<MethodVisitor> code) {
        System.out.print(what + ":");
        for (int version : new int[] {V1_5, V1_6, V17}) {
            byte[] bytes = build(version, "Sample", LIST, method, code);
            System.out.print(" " + outcome(() -> new Definer().define(bytes).getDeclaredFields()));
        }
        System.out.println();
    }

    static Consumer<MethodVisitor> onArgument(Consumer<MethodVisitor> use, int exit) {
        return m -> {
            m.visitVarInsn(ALOAD, 0);
            use.accept(m);
            m.visitInsn(exit);
        };
    }

    static void rules() {
        var returned = onArgument(m -> { }, ARETURN);
        rule("upcast", "m(LSample;)L" + LIST + ";", returned);
        rule("downcast", "m(L" + LIST + ";)LSample;", returned);
        rule("missing class, same name", "m(LGone;)LGone;", returned);
        rule("missing class as a number", "m(LGone;)Ljava/lang/Number;", returned);
        rule("array covariance", "m([[LSample;)[[L" + LIST + ";", returned);
        rule("int[] as Object[]", "m([I)[Ljava/lang/Object;", returned);

        var field = onArgument(m -> m.visitFieldInsn(GETFIELD, LIST, "modCount", "I"), IRETURN);
        rule("protected field of its own kind", "m(LSample;)I", field);
        rule("protected field of another", "m(Ljava/util/ArrayList;)I", field);
        var clone = onArgument(m -> m.visitMethodInsn(INVOKEVIRTUAL, OBJECT, "clone", "()L" + OBJECT + ";", false), ARETURN);
        rule("clones a String", "m(Ljava/lang/String;)Ljava/lang/Object;", clone);
        rule("clones an array", "m([I)Ljava/lang/Object;", clone);

        Function<String, Consumer<MethodVisitor>> constructs =
                owner -> onArgument(m -> m.visitMethodInsn(INVOKESPECIAL, owner, "<init>", "()V", false), RETURN);
        rule("calls super()", "<init>()V", constructs.apply(LIST));
        rule("skips a superclass", "<init>()V", constructs.apply(OBJECT));
        rule("calls no constructor", "<init>()V", m -> m.visitInsn(RETURN));
        rule("branch without a frame", "m()V", m -> {
            Label next = new Label();
            m.visitJumpInsn(GOTO, next);
            m.visitLabel(next);
            m.visitInsn(RETURN);
        });
        rule("ret without jsr", "m(I)V", m -> m.visitVarInsn(RET, 0));
    }

    static void occasions(int version) {
        Definer loader = new Definer();
        Function<String, byte[]> underflowing = name -> build(version, name, OBJECT, "m()I", m -> m.visitInsn(IRETURN));
        Class<?> bad = loader.define(underflowing.apply("Bad"));
        Class<?> child = loader.define(build(version, "Child", "Bad", "n()V", m -> m.visitInsn(RETURN)));
        var lookup = MethodHandles.lookup();
        BiConsumer<String, Callable<?>> show = (what, it) -> System.out.println(version + " " + what + ": " + outcome(it));
        show.accept("load", () -> Class.forName("Bad", false, loader));
        show.accept("array", () -> java.lang.reflect.Array.newInstance(bad, 1));
        show.accept("initialise", () -> Class.forName("Bad", true, loader));
        show.accept("initialise again", () -> Class.forName("Bad", true, loader));
        show.accept("subclass", () -> Class.forName("Child", true, loader));
        show.accept("fields", bad::getDeclaredFields);
        show.accept("methods", child::getDeclaredMethods);
        show.accept("constructors", bad::getDeclaredConstructors);
        show.accept("method handle", () -> lookup.findStatic(bad, "m", MethodType.methodType(int.class)));
        show.accept("hidden", () -> lookup.defineHiddenClass(underflowing.apply("Hidden"), false));
        byte[] usesItself = build(version, "Hidden", LIST, "m(Ljava/lang/Object;)L" + LIST + ";",
                onArgument(m -> m.visitTypeInsn(CHECKCAST, "Hidden"), ARETURN));
        show.accept("hidden, naming itself", () -> lookup.defineHiddenClass(usesItself, false));
    }

    public static void main(String[] args) throws Exception {
        rules();
        occasions(V1_5);
        occasions(V17);
        byte[] descriptor = Object.class.getModule().getResourceAsStream("module-info.class").readAllBytes();
        System.out.println("module descriptor: " + outcome(() -> new Definer().define(descriptor)));
    }
}
