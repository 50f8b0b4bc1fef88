// Before version 53, any method of a class may write its final fields, which are then no constants.
// until: 21
// javac: --add-exports java.base/jdk.internal.org.objectweb.asm=ALL-UNNAMED
// flags: --add-exports java.base/jdk.internal.org.objectweb.asm=ALL-UNNAMED
// flags: -Xbatch
import static jdk.internal.org.objectweb.asm.Opcodes.*;

import java.lang.reflect.Method;
import jdk.internal.org.objectweb.asm.*;

public class RewrittenFinal {
    static byte[] build() {
        ClassWriter writer = new ClassWriter(ClassWriter.COMPUTE_MAXS);
        writer.visit(V1_8, ACC_PUBLIC | ACC_SUPER, "Legacy", null, "java/lang/Object", null);
        writer.visitField(ACC_STATIC | ACC_FINAL, "VALUE", "I", null, null);
        MethodVisitor m = writer.visitMethod(ACC_PUBLIC | ACC_STATIC, "get", "()I", null, null);
        m.visitFieldInsn(GETSTATIC, "Legacy", "VALUE", "I");
        m.visitInsn(IRETURN);
        m.visitMaxs(0, 0);
        m = writer.visitMethod(ACC_PUBLIC | ACC_STATIC, "set", "(I)V", null, null);
        m.visitVarInsn(ILOAD, 0);
        m.visitFieldInsn(PUTSTATIC, "Legacy", "VALUE", "I");
        m.visitInsn(RETURN);
        m.visitMaxs(0, 0);
        return writer.toByteArray();
    }

    public static void main(String[] args) throws Exception {
        byte[] bytes = build();
        Class<?> legacy = new ClassLoader() {
            Class<?> define() { return defineClass("Legacy", bytes, 0, bytes.length); }
        }.define();
        Method get = legacy.getMethod("get"), set = legacy.getMethod("set", int.class);
        for (int round = 0; round < 3; round++) {
            long sum = 0;
            for (int i = 0; i < 20_000; i++) sum += (int) get.invoke(null);
            System.out.println(sum);
            set.invoke(null, round + 1);
        }
    }
}
