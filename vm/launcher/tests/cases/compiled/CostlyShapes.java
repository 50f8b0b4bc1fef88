// Small class files whose compilation, if nothing bounded it, would take hours or all memory.
// until: 21
// javac: --add-exports java.base/jdk.internal.org.objectweb.asm=ALL-UNNAMED
// flags: --add-exports java.base/jdk.internal.org.objectweb.asm=ALL-UNNAMED
// flags: -Xbatch
// args: calls locals references handlers loops
import static jdk.internal.org.objectweb.asm.Opcodes.*;

import java.lang.reflect.Method;
import jdk.internal.org.objectweb.asm.*;

public class CostlyShapes {
    static final int LEVELS = 18, LOCALS = 900, HANDLERS = 400, LOOPS = 1400;

    /** Tiny methods, of which each calls the next three times if its own flag is set. */
    static void calls(ClassWriter writer, MethodVisitor run) {
        for (int level = 0; level <= LEVELS; level++) {
            writer.visitField(ACC_STATIC, "on" + level, "I", null, null);
            MethodVisitor m = writer.visitMethod(ACC_STATIC, "level" + level, "()V", null, null);
            Label end = new Label();
            m.visitFieldInsn(GETSTATIC, "Shape", "on" + level, "I");
            m.visitJumpInsn(IFEQ, end);
            for (int i = 0; i < 3 && level < LEVELS; i++) {
                m.visitMethodInsn(INVOKESTATIC, "Shape", "level" + (level + 1), "()V", false);
            }
            m.visitLabel(end);
            m.visitInsn(RETURN);
            m.visitMaxs(0, 0);
        }
        for (int level = 0; level < LEVELS; level++) {
            for (int flag : new int[] {ICONST_1, ICONST_0}) {
                run.visitInsn(flag);
                run.visitFieldInsn(PUTSTATIC, "Shape", "on" + level, "I");
                run.visitMethodInsn(INVOKESTATIC, "Shape", "level" + level, "()V", false);
            }
        }
    }

    /** Many numbers are live at each of many branches that are never taken. */
    static void locals(ClassWriter writer, MethodVisitor run) {
        writer.visitField(ACC_STATIC | ACC_VOLATILE, "zero", "I", null, null);
        for (int local = 1; local <= LOCALS; local++) {
            run.visitFieldInsn(GETSTATIC, "Shape", "zero", "I");
            run.visitVarInsn(ISTORE, local);
        }
        Label end = new Label();
        for (int i = 0; i < 1500; i++) {
            run.visitFieldInsn(GETSTATIC, "Shape", "zero", "I");
            run.visitJumpInsn(IFNE, end);
            run.visitVarInsn(ILOAD, 1);
            run.visitFieldInsn(PUTSTATIC, "Shape", "zero", "I");
        }
        run.visitLabel(end);
        for (int local = 1; local <= LOCALS; local++) {
            run.visitVarInsn(ILOAD, 0);
            run.visitVarInsn(ILOAD, local);
            run.visitInsn(IADD);
            run.visitVarInsn(ISTORE, 0);
        }
    }

    /** Many references are live at each of many allocations. */
    static void references(MethodVisitor run) {
        for (int i = 0; i < 3 * LOCALS; i++) {
            run.visitInsn(ICONST_1);
            run.visitIntInsn(NEWARRAY, T_INT);
            run.visitVarInsn(ASTORE, Math.min(i + 1, LOCALS));
        }
        for (int local = 1; local <= LOCALS; local++) {
            run.visitVarInsn(ALOAD, local);
            run.visitInsn(ICONST_0);
            run.visitVarInsn(ILOAD, 0);
            run.visitInsn(IASTORE);
        }
    }

    /** Try blocks, each inside the last. */
    static void handlers(MethodVisitor run) {
        Label end = new Label(), handler = new Label();
        for (int depth = 0; depth < HANDLERS; depth++) {
            Label start = new Label();
            run.visitTryCatchBlock(start, end, handler, null);
            run.visitLabel(start);
            run.visitInsn(ICONST_1);
            run.visitIntInsn(NEWARRAY, T_INT);
            run.visitInsn(POP);
        }
        run.visitLabel(end);
        run.visitInsn(ACONST_NULL);
        run.visitLabel(handler);
        run.visitInsn(POP);
    }

    /** Loops, each inside the last. */
    static void loops(MethodVisitor run) {
        Label[] heads = new Label[LOOPS];
        for (int depth = 0; depth < heads.length; depth++) {
            run.visitLabel(heads[depth] = new Label());
            run.visitIincInsn(0, 1);
        }
        for (int depth = heads.length - 1; depth >= 0; depth--) {
            run.visitIincInsn(0, 1);
            run.visitVarInsn(ILOAD, 0);
            run.visitJumpInsn(IFEQ, heads[depth]);
        }
    }

    static Method define(String shape) throws Exception {
        ClassWriter writer = new ClassWriter(ClassWriter.COMPUTE_MAXS);
        writer.visit(V1_5, ACC_PUBLIC | ACC_SUPER, "Shape", null, "java/lang/Object", null);
        MethodVisitor run = writer.visitMethod(ACC_PUBLIC | ACC_STATIC, "run", "(I)I", null, null);
        switch (shape) {
            case "calls" -> calls(writer, run);
            case "locals" -> locals(writer, run);
            case "references" -> references(run);
            case "handlers" -> handlers(run);
            case "loops" -> loops(run);
            default -> throw new IllegalArgumentException(shape);
        }
        run.visitVarInsn(ILOAD, 0);
        run.visitInsn(IRETURN);
        run.visitMaxs(0, 0);
        byte[] bytes = writer.toByteArray();
        return new ClassLoader() {
            Class<?> define() { return defineClass("Shape", bytes, 0, bytes.length); }
        }.define().getMethod("run", int.class);
    }

    public static void main(String[] shapes) throws Exception {
        for (String shape : shapes) {
            Method run = define(shape);
            long sum = 0, start = System.nanoTime();
            for (int i = 0; i < 5_000; i++) sum += (int) run.invoke(null, i);
            boolean isPrompt = System.nanoTime() - start < 60_000_000_000L;
            System.out.println(shape + ": " + sum + (isPrompt ? "" : ", but slowly"));
        }
    }
}
