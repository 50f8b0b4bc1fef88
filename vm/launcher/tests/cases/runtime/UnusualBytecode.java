// Bytecode that javac does not write keeps its values, and its references across a collection.
// until: 21
// javac: --add-exports java.base/jdk.internal.org.objectweb.asm=ALL-UNNAMED
// flags: --add-exports java.base/jdk.internal.org.objectweb.asm=ALL-UNNAMED
import static jdk.internal.org.objectweb.asm.Opcodes.*;

import java.lang.invoke.*;
import java.util.function.Consumer;
import jdk.internal.org.objectweb.asm.*;

public class UnusualBytecode {
    static final StringBuilder seen = new StringBuilder();
    static final String SELF = "UnusualBytecode";

    public static Object fresh(int n) { return new StringBuilder("o").append(n); }
    public static void see(Object value) { System.gc(); seen.append(value).append(' '); }
    public static void see(int value) { see((Object) value); }
    public static void see(long value) { see((Object) value); }
    public static long constant(MethodHandles.Lookup lookup, String name, Class<?> type, int seed) { seen.append("linked "); return seed * 1000000007L; }

    /** Each letter of `before` pushes an object, int or long; each of `after` prints the top one. */
    static void shuffle(String before, int opcode, String after) throws Exception {
        run(before + " " + opcode, V17, "V", m -> {
            for (int i = 0; i < before.length(); i++) {
                m.visitIntInsn(BIPUSH, i + 1);
                if (before.charAt(i) == 'o') m.visitMethodInsn(INVOKESTATIC, SELF, "fresh", "(I)Ljava/lang/Object;", false);
                if (before.charAt(i) == 'l') m.visitInsn(I2L);
            }
            m.visitInsn(opcode);
            for (char type : after.toCharArray()) see(m, type);
            m.visitInsn(RETURN);
        });
    }

    static void see(MethodVisitor m, char type) {
        m.visitMethodInsn(INVOKESTATIC, SELF, "see", type == 'o' ? "(Ljava/lang/Object;)V" : type == 'i' ? "(I)V" : "(J)V", false);
    }

    static void fresh(MethodVisitor m, int n) {
        m.visitIntInsn(BIPUSH, n);
        m.visitMethodInsn(INVOKESTATIC, SELF, "fresh", "(I)Ljava/lang/Object;", false);
    }

    static void run(String title, int version, String result, Consumer<MethodVisitor> body) throws Exception {
        ClassWriter writer = new ClassWriter(ClassWriter.COMPUTE_MAXS);
        writer.visit(version, ACC_PUBLIC, "Made", null, "java/lang/Object", null);
        MethodVisitor m = writer.visitMethod(ACC_PUBLIC | ACC_STATIC, "run", "()" + result, null, null);
        body.accept(m);
        m.visitMaxs(0, 0);
        byte[] bytes = writer.toByteArray();
        Class<?> made = new ClassLoader() { Class<?> define() { return defineClass(null, bytes, 0, bytes.length); } }.define();
        seen.setLength(0);
        Object value = made.getMethod("run").invoke(null);
        System.out.println(title + ": " + seen + (value instanceof Character c ? (Object) (int) c : value));
    }

    public static void main(String[] args) throws Exception {
        shuffle("oi", SWAP, "oi");
        shuffle("io", DUP_X1, "oio");
        shuffle("oio", DUP_X2, "oioo");
        shuffle("lo", DUP_X2, "olo");
        shuffle("oi", DUP2, "ioio");
        shuffle("ol", DUP2_X1, "lol");
        shuffle("ooi", DUP2_X1, "iooio");
        shuffle("oil", DUP2_X2, "liol");
        shuffle("loi", DUP2_X2, "iolio");
        shuffle("ooi", POP2, "o");
        for (String type : new String[] {"Z", "B", "C", "S"}) {
            run("narrowed " + type, V17, type, m -> { m.visitLdcInsn(0x1fffe); m.visitInsn(IRETURN); });
        }
        run("a local changes under its copies", V17, "V", m -> {
            fresh(m, 1);
            m.visitVarInsn(ASTORE, 300);
            m.visitVarInsn(ALOAD, 300);
            m.visitInsn(ICONST_2);
            m.visitVarInsn(ISTORE, 300);
            m.visitVarInsn(ILOAD, 300);
            m.visitIincInsn(300, 1000);
            m.visitVarInsn(ILOAD, 300);
            for (char type : "iio".toCharArray()) see(m, type);
            m.visitInsn(RETURN);
        });
        run("a subroutine under a local of two types", V1_4, "V", m -> {
            Label subroutine = new Label();
            fresh(m, 1);
            m.visitVarInsn(ASTORE, 0);
            m.visitJumpInsn(JSR, subroutine);
            m.visitVarInsn(ALOAD, 0);
            see(m, 'o');
            m.visitLdcInsn(123456789);
            m.visitVarInsn(ISTORE, 0);
            m.visitJumpInsn(JSR, subroutine);
            m.visitVarInsn(ILOAD, 0);
            see(m, 'i');
            m.visitInsn(RETURN);
            m.visitLabel(subroutine);
            m.visitVarInsn(ASTORE, 1);
            fresh(m, 2);
            see(m, 'o');
            m.visitVarInsn(RET, 1);
        });
        run("a dynamic constant is linked once", V17, "V", m -> {
            String descriptor = "(Ljava/lang/invoke/MethodHandles$Lookup;Ljava/lang/String;Ljava/lang/Class;I)J";
            var constant = new ConstantDynamic("c", "J", new Handle(H_INVOKESTATIC, SELF, "constant", descriptor, false), 7);
            for (int i = 0; i < 2; i++) { m.visitLdcInsn(constant); see(m, 'l'); }
            m.visitInsn(RETURN);
        });
    }
}
