// Seeded methods that no compiler would write: jumps into loops, subroutines, handlers that cover themselves, values on
// the stack across all of these, and locals that change type.
// until: 21
// javac: --add-exports java.base/jdk.internal.org.objectweb.asm=ALL-UNNAMED
// flags: --add-exports java.base/jdk.internal.org.objectweb.asm=ALL-UNNAMED
// flags: -Xbatch -Xmn1m
// args: 40
import static jdk.internal.org.objectweb.asm.Opcodes.*;

import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.util.Random;
import jdk.internal.org.objectweb.asm.*;

public class TangledBytecode {
    // Locals. Between statements the stack holds a long and a reference.
    static final int FUEL = 0, X = 1, Y = 2, WIDE = 3, ARRAY = 5, OBJECT = 6, RETURN_ADDRESS = 7, SCRATCH = 8;
    static final String[] CAUGHT = {null, "java/lang/ArithmeticException", "java/lang/RuntimeException"};

    final Random random;
    final MethodVisitor m;
    final Label subroutine = new Label(), end = new Label();
    final Label[] blocks, handlers;

    TangledBytecode(int seed, MethodVisitor m) {
        this.m = m;
        random = new Random(seed * 7919L);
        blocks = new Label[2 + random.nextInt(9)];
        handlers = new Label[blocks.length + 1];
        java.util.Arrays.setAll(blocks, i -> new Label());
        java.util.Arrays.setAll(handlers, i -> new Label());
    }

    void ops(int... opcodes) { for (int opcode : opcodes) m.visitInsn(opcode); }
    int anyOf(int... choices) { return choices[random.nextInt(choices.length)]; }
    Label anyBlock() { return blocks[random.nextInt(blocks.length)]; }
    void load() { m.visitVarInsn(ILOAD, anyOf(X, Y, FUEL)); }
    void store() { m.visitVarInsn(ISTORE, anyOf(X, Y)); }

    void masked() {
        load();
        m.visitIntInsn(SIPUSH, anyOf(1, 3, 7, 7, 15, 255));
        ops(IAND);
    }

    void statement(boolean mayCallSubroutine) {
        int scratch = SCRATCH + random.nextInt(3);
        switch (random.nextInt(14)) {
            case 0, 1 -> { load(); load(); ops(anyOf(IADD, ISUB, IMUL, IXOR, IUSHR)); store(); }
            case 2 -> { load(); masked(); ops(anyOf(IDIV, IREM)); store(); }
            case 3 -> { m.visitVarInsn(ALOAD, ARRAY); masked(); ops(IALOAD); load(); ops(IADD); store(); }
            case 4 -> { m.visitVarInsn(ALOAD, ARRAY); masked(); load(); ops(DUP_X2, IASTORE); store(); }
            case 5 -> { ops(DUP_X2, POP); load(); ops(I2L, DUP2_X2, LMUL, LADD, DUP2_X1, POP2); }
            case 6 -> { ops(DUP_X2, POP); m.visitVarInsn(LLOAD, WIDE); ops(LXOR, DUP2); m.visitVarInsn(LSTORE, WIDE); ops(DUP2_X1, POP2); }
            case 7 -> { m.visitVarInsn(ALOAD, OBJECT); ops(SWAP); m.visitVarInsn(ASTORE, OBJECT); }
            case 8 -> { ops(POP); masked(); m.visitIntInsn(NEWARRAY, anyOf(T_INT, T_INT, T_LONG)); }
            case 9 -> { ops(DUP); m.visitTypeInsn(CHECKCAST, "[I"); ops(ARRAYLENGTH); load(); ops(IADD); store(); }
            case 10 -> { m.visitVarInsn(ASTORE, scratch); ops(DUP2); m.visitVarInsn(ALOAD, scratch); ops(DUP_X2, POP, POP2); }
            case 11 -> { load(); ops(I2D); m.visitVarInsn(DSTORE, scratch); m.visitVarInsn(DLOAD, scratch); ops(DUP2, DMUL, D2I); store(); }
            case 12 -> { load(); m.visitMethodInsn(INVOKESTATIC, "java/lang/Integer", "valueOf", "(I)Ljava/lang/Integer;", false); ops(SWAP, POP); }
            default -> { if (mayCallSubroutine) m.visitJumpInsn(JSR, subroutine); else m.visitIincInsn(X, 3); }
        }
    }

    void block(int index) {
        m.visitJumpInsn(GOTO, blocks[index]);
        m.visitLabel(handlers[index]);
        m.visitVarInsn(LLOAD, WIDE);
        ops(DUP2_X1, POP2);
        m.visitLabel(blocks[index]);
        m.visitIincInsn(FUEL, -1);
        m.visitVarInsn(ILOAD, FUEL);
        m.visitJumpInsn(IFLT, end);
        for (int left = random.nextInt(5); left > 0; left--) statement(true);
        switch (random.nextInt(5)) {
            case 0 -> { masked(); m.visitTableSwitchInsn(0, 2, anyBlock(), anyBlock(), anyBlock(), anyBlock()); }
            case 1 -> { ops(DUP); m.visitTypeInsn(INSTANCEOF, "[I"); m.visitJumpInsn(IFNE, anyBlock()); }
            default -> { masked(); m.visitJumpInsn(anyOf(IFEQ, IFNE), anyBlock()); }
        }
    }

    /** long run(int fuel, int x, int y) */
    void write() {
        for (int left = random.nextInt(4); left > 0; left--) {
            int from = random.nextInt(blocks.length), to = from + 1 + random.nextInt(blocks.length - from);
            m.visitTryCatchBlock(handlers[from], handlers[to], handlers[random.nextInt(blocks.length)], CAUGHT[random.nextInt(3)]);
        }
        ops(LCONST_1, DUP2);
        m.visitVarInsn(LSTORE, WIDE);
        m.visitIntInsn(BIPUSH, 15);
        m.visitIntInsn(NEWARRAY, T_INT);
        ops(DUP, DUP);
        m.visitVarInsn(ASTORE, ARRAY);
        m.visitVarInsn(ASTORE, OBJECT);
        masked();
        m.visitJumpInsn(IFEQ, anyBlock());
        for (int index = 0; index < blocks.length; index++) block(index);
        m.visitJumpInsn(GOTO, anyBlock());
        m.visitLabel(handlers[blocks.length]);
        m.visitLabel(end);
        m.visitTypeInsn(INSTANCEOF, "[I");
        for (int local : new int[] {X, Y}) {
            m.visitVarInsn(ILOAD, local);
            ops(IADD);
        }
        m.visitVarInsn(LLOAD, WIDE);
        ops(L2I, IXOR, I2L, LADD, LRETURN);
        m.visitLabel(subroutine);
        m.visitVarInsn(ASTORE, RETURN_ADDRESS);
        statement(false);
        m.visitVarInsn(RET, RETURN_ADDRESS);
        m.visitMaxs(12, SCRATCH + 4);
    }

    static long outcome(Method run, int fuel, int x) throws Exception {
        try {
            return (long) run.invoke(null, fuel, x, x * 31 >> 3);
        } catch (InvocationTargetException e) {
            return e.getCause().getClass().getName().length();
        }
    }

    public static void main(String[] args) throws Exception {
        for (int seed = 0; seed < Integer.parseInt(args[0]); seed++) {
            ClassWriter writer = new ClassWriter(0);
            writer.visit(V1_5, ACC_PUBLIC | ACC_SUPER, "Tangle", null, "java/lang/Object", null);
            int flags = ACC_PUBLIC | ACC_STATIC | (seed % 4 == 0 ? ACC_SYNCHRONIZED : 0);
            new TangledBytecode(seed, writer.visitMethod(flags, "run", "(III)J", null, null)).write();
            byte[] bytes = writer.toByteArray();
            Method run = new ClassLoader() {
                Class<?> define() { return defineClass("Tangle", bytes, 0, bytes.length); }
            }.define().getMethod("run", int.class, int.class, int.class);
            long hash = outcome(run, 300_000, seed);
            for (int i = 0; i < 4_000; i++) hash = hash * 31 + outcome(run, i % 23, i < 2_000 ? i & 3 : i);
            System.out.println(seed + ": " + hash);
        }
    }
}
