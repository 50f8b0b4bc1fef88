// Hot methods whose arguments fill all 255 slots, called directly, virtually and by reflection, while objects move.
// flags: -Xmn2m
import java.lang.reflect.Method;
import java.util.Arrays;

public class ManyArguments {
    static Object garbage;

    static int[] box(int value) { return new int[] {value}; }

    static long group(int place, int i, long j, float f, double d, int[] r) {
        return (2 * place + 1) * (i + 3 * j + (long) (10 * f) + (long) (7 * d) + 11 * r[0]);
    }

    /** 36 groups of 7 slots, and 3 more. It allocates before it reads any. */
    static long sum(byte first,
            int i0, long j0, float f0, double d0, int[] r0, int i1, long j1, float f1, double d1, int[] r1, int i2,
            long j2, float f2, double d2, int[] r2, int i3, long j3, float f3, double d3, int[] r3, int i4, long j4,
            float f4, double d4, int[] r4, int i5, long j5, float f5, double d5, int[] r5, int i6, long j6,
            float f6, double d6, int[] r6, int i7, long j7, float f7, double d7, int[] r7, int i8, long j8,
            float f8, double d8, int[] r8, int i9, long j9, float f9, double d9, int[] r9, int i10, long j10,
            float f10, double d10, int[] r10, int i11, long j11, float f11, double d11, int[] r11, int i12,
            long j12, float f12, double d12, int[] r12, int i13, long j13, float f13, double d13, int[] r13,
            int i14, long j14, float f14, double d14, int[] r14, int i15, long j15, float f15, double d15,
            int[] r15, int i16, long j16, float f16, double d16, int[] r16, int i17, long j17, float f17,
            double d17, int[] r17, int i18, long j18, float f18, double d18, int[] r18, int i19, long j19,
            float f19, double d19, int[] r19, int i20, long j20, float f20, double d20, int[] r20, int i21,
            long j21, float f21, double d21, int[] r21, int i22, long j22, float f22, double d22, int[] r22,
            int i23, long j23, float f23, double d23, int[] r23, int i24, long j24, float f24, double d24,
            int[] r24, int i25, long j25, float f25, double d25, int[] r25, int i26, long j26, float f26,
            double d26, int[] r26, int i27, long j27, float f27, double d27, int[] r27, int i28, long j28,
            float f28, double d28, int[] r28, int i29, long j29, float f29, double d29, int[] r29, int i30,
            long j30, float f30, double d30, int[] r30, int i31, long j31, float f31, double d31, int[] r31,
            int i32, long j32, float f32, double d32, int[] r32, int i33, long j33, float f33, double d33,
            int[] r33, int i34, long j34, float f34, double d34, int[] r34, int i35, long j35, float f35,
            double d35, int[] r35,
            char last, boolean fail) {
        garbage = new byte[200];
        if (fail) throw new IllegalStateException(first + " " + j35 + " " + r35[0] + " " + (int) last);
        return first + last
                + group(0, i0, j0, f0, d0, r0) + group(1, i1, j1, f1, d1, r1) + group(2, i2, j2, f2, d2, r2)
                + group(3, i3, j3, f3, d3, r3) + group(4, i4, j4, f4, d4, r4) + group(5, i5, j5, f5, d5, r5)
                + group(6, i6, j6, f6, d6, r6) + group(7, i7, j7, f7, d7, r7) + group(8, i8, j8, f8, d8, r8)
                + group(9, i9, j9, f9, d9, r9) + group(10, i10, j10, f10, d10, r10)
                + group(11, i11, j11, f11, d11, r11) + group(12, i12, j12, f12, d12, r12)
                + group(13, i13, j13, f13, d13, r13) + group(14, i14, j14, f14, d14, r14)
                + group(15, i15, j15, f15, d15, r15) + group(16, i16, j16, f16, d16, r16)
                + group(17, i17, j17, f17, d17, r17) + group(18, i18, j18, f18, d18, r18)
                + group(19, i19, j19, f19, d19, r19) + group(20, i20, j20, f20, d20, r20)
                + group(21, i21, j21, f21, d21, r21) + group(22, i22, j22, f22, d22, r22)
                + group(23, i23, j23, f23, d23, r23) + group(24, i24, j24, f24, d24, r24)
                + group(25, i25, j25, f25, d25, r25) + group(26, i26, j26, f26, d26, r26)
                + group(27, i27, j27, f27, d27, r27) + group(28, i28, j28, f28, d28, r28)
                + group(29, i29, j29, f29, d29, r29) + group(30, i30, j30, f30, d30, r30)
                + group(31, i31, j31, f31, d31, r31) + group(32, i32, j32, f32, d32, r32)
                + group(33, i33, j33, f33, d33, r33) + group(34, i34, j34, f34, d34, r34)
                + group(35, i35, j35, f35, d35, r35);
    }

    /** The receiver takes a slot. It passes each group on in the place of the one before. */
    long rotate(byte first,
            int i0, long j0, float f0, double d0, int[] r0, int i1, long j1, float f1, double d1, int[] r1, int i2,
            long j2, float f2, double d2, int[] r2, int i3, long j3, float f3, double d3, int[] r3, int i4, long j4,
            float f4, double d4, int[] r4, int i5, long j5, float f5, double d5, int[] r5, int i6, long j6,
            float f6, double d6, int[] r6, int i7, long j7, float f7, double d7, int[] r7, int i8, long j8,
            float f8, double d8, int[] r8, int i9, long j9, float f9, double d9, int[] r9, int i10, long j10,
            float f10, double d10, int[] r10, int i11, long j11, float f11, double d11, int[] r11, int i12,
            long j12, float f12, double d12, int[] r12, int i13, long j13, float f13, double d13, int[] r13,
            int i14, long j14, float f14, double d14, int[] r14, int i15, long j15, float f15, double d15,
            int[] r15, int i16, long j16, float f16, double d16, int[] r16, int i17, long j17, float f17,
            double d17, int[] r17, int i18, long j18, float f18, double d18, int[] r18, int i19, long j19,
            float f19, double d19, int[] r19, int i20, long j20, float f20, double d20, int[] r20, int i21,
            long j21, float f21, double d21, int[] r21, int i22, long j22, float f22, double d22, int[] r22,
            int i23, long j23, float f23, double d23, int[] r23, int i24, long j24, float f24, double d24,
            int[] r24, int i25, long j25, float f25, double d25, int[] r25, int i26, long j26, float f26,
            double d26, int[] r26, int i27, long j27, float f27, double d27, int[] r27, int i28, long j28,
            float f28, double d28, int[] r28, int i29, long j29, float f29, double d29, int[] r29, int i30,
            long j30, float f30, double d30, int[] r30, int i31, long j31, float f31, double d31, int[] r31,
            int i32, long j32, float f32, double d32, int[] r32, int i33, long j33, float f33, double d33,
            int[] r33, int i34, long j34, float f34, double d34, int[] r34, int i35, long j35, float f35,
            double d35, int[] r35,
            boolean fail) {
        return r0[0] + sum(first,
                i1, j1, f1, d1, r1, i2, j2, f2, d2, r2, i3, j3, f3, d3, r3, i4, j4, f4, d4, r4, i5, j5, f5, d5, r5,
                i6, j6, f6, d6, r6, i7, j7, f7, d7, r7, i8, j8, f8, d8, r8, i9, j9, f9, d9, r9, i10, j10, f10, d10,
                r10, i11, j11, f11, d11, r11, i12, j12, f12, d12, r12, i13, j13, f13, d13, r13, i14, j14, f14, d14,
                r14, i15, j15, f15, d15, r15, i16, j16, f16, d16, r16, i17, j17, f17, d17, r17, i18, j18, f18, d18,
                r18, i19, j19, f19, d19, r19, i20, j20, f20, d20, r20, i21, j21, f21, d21, r21, i22, j22, f22, d22,
                r22, i23, j23, f23, d23, r23, i24, j24, f24, d24, r24, i25, j25, f25, d25, r25, i26, j26, f26, d26,
                r26, i27, j27, f27, d27, r27, i28, j28, f28, d28, r28, i29, j29, f29, d29, r29, i30, j30, f30, d30,
                r30, i31, j31, f31, d31, r31, i32, j32, f32, d32, r32, i33, j33, f33, d33, r33, i34, j34, f34, d34,
                r34, i35, j35, f35, d35, r35, i0, j0, f0, d0, r0,
                (char) first, fail) + r35[0];
    }

    long call(int n, boolean fail) {
        long w = (long) n << 32;
        double x = n * 0.5;
        return rotate((byte) n,
                n + 0, w + 0, 0.5f, x * 0, box(0), n + 1, w + 1, 1.5f, x * 1, box(1), n + 2, w + 2, 2.5f, x * 2,
                box(2), n + 3, w + 3, 3.5f, x * 3, box(3), n + 4, w + 4, 4.5f, x * 4, box(4), n + 5, w + 5, 5.5f,
                x * 5, box(5), n + 6, w + 6, 6.5f, x * 6, box(6), n + 7, w + 7, 7.5f, x * 7, box(7), n + 8, w + 8,
                8.5f, x * 8, box(8), n + 9, w + 9, 9.5f, x * 9, box(9), n + 10, w + 10, 10.5f, x * 10, box(10),
                n + 11, w + 11, 11.5f, x * 11, box(11), n + 12, w + 12, 12.5f, x * 12, box(12), n + 13, w + 13,
                13.5f, x * 13, box(13), n + 14, w + 14, 14.5f, x * 14, box(14), n + 15, w + 15, 15.5f, x * 15,
                box(15), n + 16, w + 16, 16.5f, x * 16, box(16), n + 17, w + 17, 17.5f, x * 17, box(17), n + 18,
                w + 18, 18.5f, x * 18, box(18), n + 19, w + 19, 19.5f, x * 19, box(19), n + 20, w + 20, 20.5f,
                x * 20, box(20), n + 21, w + 21, 21.5f, x * 21, box(21), n + 22, w + 22, 22.5f, x * 22, box(22),
                n + 23, w + 23, 23.5f, x * 23, box(23), n + 24, w + 24, 24.5f, x * 24, box(24), n + 25, w + 25,
                25.5f, x * 25, box(25), n + 26, w + 26, 26.5f, x * 26, box(26), n + 27, w + 27, 27.5f, x * 27,
                box(27), n + 28, w + 28, 28.5f, x * 28, box(28), n + 29, w + 29, 29.5f, x * 29, box(29), n + 30,
                w + 30, 30.5f, x * 30, box(30), n + 31, w + 31, 31.5f, x * 31, box(31), n + 32, w + 32, 32.5f,
                x * 32, box(32), n + 33, w + 33, 33.5f, x * 33, box(33), n + 34, w + 34, 34.5f, x * 34, box(34),
                n + 35, w + 35, 35.5f, x * 35, box(35),
                fail);
    }

    static Object argument(Class<?> type, int place) {
        if (type == int[].class) return box(place);
        if (type == boolean.class) return false;
        if (type == char.class) return (char) place;
        return (byte) place;
    }

    public static void main(String[] args) throws ReflectiveOperationException {
        ManyArguments receiver = new ManyArguments();
        long digest = 0;
        for (int n = 0; n < 22_000; n++) {
            try {
                digest = digest * 31 + receiver.call(n, n > 20_000 && n % 700 == 0);
            } catch (IllegalStateException e) {
                System.out.println(e.getMessage() + " from " + Arrays.stream(e.getStackTrace()).map(it -> it.getMethodName()).toList());
            }
        }
        System.out.println("digest " + digest);

        Method sum = Arrays.stream(ManyArguments.class.getDeclaredMethods()).filter(it -> it.getName().equals("sum")).findAny().get();
        Object[] arguments = new Object[sum.getParameterCount()];
        Arrays.setAll(arguments, place -> argument(sum.getParameterTypes()[place], place));
        long reflected = 0;
        for (int i = 0; i < 50; i++) reflected += (long) sum.invoke(null, arguments);
        System.out.println("by reflection " + reflected);
    }
}
