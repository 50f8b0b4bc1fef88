import java.io.*;
import java.lang.invoke.*;
import java.lang.reflect.*;
import java.math.*;
import java.nio.*;
import java.nio.charset.StandardCharsets;
import java.security.*;
import java.time.*;
import java.util.*;
import java.util.concurrent.*;
import java.util.concurrent.atomic.*;
import java.util.concurrent.locks.*;
import java.util.function.*;
import java.util.stream.*;
import java.util.zip.*;
import javax.crypto.*;
import javax.crypto.spec.*;

/**
 * Small jobs across the language and the library, for finding where a VM is slow. It prints the name of each and its
 * fastest round in microseconds. The arguments choose jobs by name.
 */
public class Chores {
    interface Job {
        long run() throws Throwable;
    }

    interface Step {
        long at(int index) throws Throwable;
    }

    enum Suit { CLUBS, DIAMONDS, HEARTS, SPADES }

    record Point(double x, double y) {
        Point plus(Point other) {
            return new Point(x + other.x, y + other.y);
        }
    }

    public static class Bean implements Cloneable {
        public int count;
        public String name = "bean";

        public String getName() {
            return name;
        }

        Bean copy() throws CloneNotSupportedException {
            return (Bean) clone();
        }
    }

    static final long NANOS_PER_JOB = 700_000_000;
    static final Map<String, Job> JOBS = new LinkedHashMap<>();
    static final Random RANDOM = new Random(2);
    static final byte[] BYTES = new byte[1 << 18];
    static final int[] INTS = RANDOM.ints(1 << 14).toArray();
    static final double[] DOUBLES = RANDOM.doubles(1 << 12).toArray();
    static final String[] WORDS = IntStream.range(0, 4096).mapToObj(i -> "Word" + RANDOM.nextInt(99_999)).toArray(String[]::new);
    static final String TEXT = String.join(" ", WORDS);
    static final String WIDE = TEXT.replace('o', '\u03bf');
    static long sink;

    /** A job of many steps, each of which is a call. */
    static void repeat(String name, int count, Step step) {
        JOBS.put(name, () -> {
            long sum = 0;
            for (int i = 0; i < count; i++) sum += step.at(i);
            return sum;
        });
    }

    static void language() {
        Suit[] suits = IntStream.of(INTS).mapToObj(i -> Suit.values()[i & 3]).sorted().toArray(Suit[]::new);
        repeat("enum-switch", 50, r -> {
            long sum = 0;
            for (Suit suit : suits) {
                switch (suit) {
                    case CLUBS -> sum += 1;
                    case DIAMONDS -> sum += 3;
                    case HEARTS -> sum ^= 5;
                    default -> sum -= 2;
                }
            }
            return sum;
        });
        repeat("string-switch", 200_000, i -> switch (WORDS[i & 4095]) {
            case "Word1", "Word22" -> 1;
            case "Word333" -> 2;
            default -> 3;
        });
        repeat("records", 100, r -> {
            Point sum = new Point(0, 0);
            for (double x : DOUBLES) sum = sum.plus(new Point(x, -x));
            return sum.hashCode();
        });
        repeat("optional", 300_000, i -> Optional.of(WORDS[i & 4095]).filter(w -> w.length() > 8).map(String::length).orElse(0));
        repeat("varargs", 200_000, i -> Objects.hash(i, WORDS[i & 4095], 7L));
        repeat("division", 500_000, i -> INTS[i & 16383] / (i | 1) + Math.floorMod(INTS[i & 16383], 1000));
        repeat("exact-math", 500_000, i -> Math.addExact(Math.multiplyExact((long) i, 31), Math.negateExact(i)));
        Bean bean = new Bean();
        repeat("clone", 300_000, i -> bean.copy().count + Suit.values().length);
    }

    static void loops() {
        float[] floats = new float[4096], scaled = new float[4096];
        Arrays.fill(floats, 1.5f);
        repeat("float-scale", 500, r -> {
            for (int i = 0; i < floats.length; i++) scaled[i] = floats[i] * 0.25f + 1;
            return (long) scaled[r];
        });
        repeat("int-sum", 200, r -> {
            int sum = 0;
            for (int value : INTS) sum += value;
            return sum;
        });
        byte[] masked = new byte[BYTES.length];
        repeat("byte-xor", 10, r -> {
            for (int i = 0; i < masked.length; i++) masked[i] ^= BYTES[i];
            return masked[r];
        });
        repeat("dot-product", 300, r -> {
            double sum = 0;
            for (double x : DOUBLES) sum += x * x;
            return (long) sum;
        });
        double[][] a = new double[96][96], b = new double[96][96], c = new double[96][96];
        JOBS.put("matrix", () -> {
            for (int i = 0; i < a.length; i++) {
                for (int k = 0; k < a.length; k++) {
                    for (int j = 0; j < a.length; j++) c[i][j] += a[i][k] * b[k][j];
                }
            }
            return (long) c[1][1];
        });
        JOBS.put("sieve", () -> {
            boolean[] isComposite = new boolean[500_000];
            for (int i = 2; i * i < isComposite.length; i++) {
                if (isComposite[i]) continue;
                for (int j = i * i; j < isComposite.length; j += i) isComposite[j] = true;
            }
            return isComposite[499_999] ? 1 : 0;
        });
        repeat("clamp", 50, r -> {
            int count = 0;
            for (int value : INTS) count += value > r ? 1 : 0;
            return count;
        });
        repeat("float-max", 100, r -> {
            double most = 0;
            for (double x : DOUBLES) most = Math.max(most, x) + Math.round(x);
            return (long) most;
        });
        repeat("trigonometry", 30_000, i -> (long) (Math.cos(i) + Math.tan(i) + Math.log10(i + 1) + Math.atan2(i, 3)));
    }

    static void arrays() {
        int[] ints = INTS.clone();
        char[] chars = TEXT.toCharArray(), same = chars.clone();
        long[] longs = new long[5000];
        repeat("arrays-equals", 200, r -> Arrays.equals(INTS, ints) && Arrays.equals(chars, same) ? 1 : 0);
        repeat("arrays-compare", 200, r -> Arrays.compare(INTS, ints) + Arrays.mismatch(chars, same));
        repeat("arrays-hash", 50, r -> Arrays.hashCode(INTS));
        repeat("fill-wide", 300, r -> {
            Arrays.fill(longs, r);
            Arrays.fill(same, 0, 5000, chars[0]);
            System.arraycopy(chars, 0, same, 0, 5000);
            return longs[r];
        });
        repeat("small-copies", 300_000, i -> Arrays.copyOfRange(WORDS, i & 1023, (i & 1023) + 6).length);
    }

    static void text() {
        String twin = new String(TEXT.toCharArray()), wideTwin = new String(WIDE.toCharArray());
        repeat("short-equals", 500_000, i -> WORDS[i & 4095].equals(WORDS[i * 7 & 4095]) ? 1 : 0);
        repeat("long-compare", 300, r -> TEXT.compareTo(twin) + WIDE.compareTo(wideTwin) + (WIDE.equals(wideTwin) ? 1 : 0));
        repeat("wide-search", 100, r -> WIDE.indexOf("\u03bfrd000") + WIDE.indexOf('#') + WIDE.indexOf("rd000"));
        repeat("short-search", 200_000, i -> WORDS[i & 4095].indexOf('7') + (WORDS[i & 4095].contains("42") ? 1 : 0));
        char[] chars = TEXT.toCharArray(), wide = WIDE.toCharArray();
        repeat("from-chars", 100, r -> new String(chars).length() + new String(wide).toCharArray().length);
        repeat("latin-1", 100, r -> StandardCharsets.ISO_8859_1.encode(CharBuffer.wrap(chars)).limit());
        byte[] encoded = TEXT.getBytes(StandardCharsets.UTF_8);
        repeat("reader", 20, r -> new BufferedReader(new InputStreamReader(new ByteArrayInputStream(encoded), StandardCharsets.UTF_8)).readLine().length());
        repeat("writer", 20, r -> {
            var bytes = new ByteArrayOutputStream();
            try (var writer = new OutputStreamWriter(bytes, StandardCharsets.UTF_8)) {
                writer.write(TEXT);
            }
            return bytes.size();
        });
        repeat("substring", 100_000, i -> WORDS[i & 4095].substring(2).toUpperCase(Locale.ROOT).hashCode());
        repeat("parse", 50_000, i -> Integer.parseInt(Integer.toString(i)) + (long) Double.parseDouble(i + ".5"));
        repeat("format", 5000, i -> String.format("%5d %s %.2f", i, WORDS[i & 4095], i / 3.0).length());
        repeat("dates", 10_000, i -> LocalDateTime.ofEpochSecond(i * 9973L, 0, ZoneOffset.UTC).toString().length());
    }

    static void collections() {
        List<Integer> boxes = IntStream.of(INTS).boxed().collect(Collectors.toList());
        repeat("iterator", 50, r -> {
            long sum = 0;
            for (int value : boxes) sum += value;
            return sum;
        });
        JOBS.put("tree-map", () -> {
            var map = new TreeMap<String, Integer>();
            for (String word : WORDS) map.put(word, word.length());
            return map.headMap("Word5").size();
        });
        JOBS.put("queue", () -> {
            var queue = new PriorityQueue<Integer>(Comparator.reverseOrder());
            queue.addAll(boxes);
            long sum = 0;
            while (!queue.isEmpty()) sum += queue.poll();
            return sum;
        });
        JOBS.put("sort-objects", () -> Stream.of(WORDS).sorted(Comparator.comparing(String::length).thenComparing(w -> w)).toList().size());
    }

    static void reflection() throws Exception {
        Bean bean = new Bean();
        Field count = Bean.class.getField("count");
        Method getName = Bean.class.getMethod("getName");
        Constructor<Bean> constructor = Bean.class.getConstructor();
        repeat("field-access", 200_000, i -> {
            count.setInt(bean, i);
            return (Integer) count.get(bean);
        });
        repeat("getter", 200_000, i -> ((String) getName.invoke(bean)).length());
        repeat("new-instance", 200_000, i -> constructor.newInstance().count);
        Object proxy = Proxy.newProxyInstance(null, new Class<?>[] {CharSequence.class}, (self, method, arguments) -> method.invoke(TEXT, arguments));
        repeat("proxy", 200_000, i -> ((CharSequence) proxy).charAt(i & 4095));
        Object[] things = {bean, TEXT, INTS, 7};
        repeat("class-queries", 200_000, i -> {
            Class<?> type = things[i & 3].getClass();
            return type.getModifiers() + type.getSuperclass().getName().length() + (type.isArray() ? Array.getLength(things[i & 3]) : 0);
        });
    }

    static void buffers() {
        VarHandle longs = MethodHandles.byteArrayViewVarHandle(long[].class, ByteOrder.BIG_ENDIAN);
        repeat("byte-view", 300_000, i -> (long) longs.get(BYTES, i & 0xfff8));
        ByteBuffer direct = ByteBuffer.allocateDirect(BYTES.length).order(ByteOrder.nativeOrder());
        repeat("direct-put", 10, r -> {
            for (direct.clear(); direct.remaining() >= 12; ) direct.putDouble(r).putChar('x').putShort((short) r);
            return direct.position();
        });
        repeat("direct-bulk", 100_000, i -> direct.clear().put(BYTES, 0, 64).position());
    }

    static void digests() throws Exception {
        for (String name : List.of("MD5", "SHA-1", "SHA-512")) {
            JOBS.put(name.toLowerCase(), () -> MessageDigest.getInstance(name).digest(BYTES)[0]);
        }
        repeat("adler-32", 5, r -> {
            var checksum = new Adler32();
            checksum.update(BYTES);
            return checksum.getValue();
        });
        repeat("crc-32", 10, r -> {
            var checksum = new CRC32();
            checksum.update(BYTES);
            return checksum.getValue();
        });
        var key = new SecretKeySpec(BYTES, 0, 16, "AES");
        JOBS.put("aes-gcm", () -> {
            Cipher cipher = Cipher.getInstance("AES/GCM/NoPadding");
            cipher.init(Cipher.ENCRYPT_MODE, key, new GCMParameterSpec(128, BYTES, 16, 12));
            return cipher.doFinal(BYTES).length;
        });
        BigInteger big = new BigInteger(2000, RANDOM);
        repeat("big-multiply", 1000, i -> big.multiply(big.shiftLeft(i & 31)).bitLength() + big.pow(2).signum());
        repeat("big-decimal", 50_000, i -> BigDecimal.valueOf(i, 2).multiply(BigDecimal.TEN).add(BigDecimal.ONE).signum());
    }

    static void threads() {
        var atomic = new AtomicLong();
        var lock = new ReentrantLock();
        var buffer = new StringBuffer("x");
        repeat("atomics", 200_000, i -> atomic.incrementAndGet() + ThreadLocalRandom.current().nextInt(9));
        repeat("reentrant-lock", 200_000, i -> {
            lock.lock();
            lock.unlock();
            return 1;
        });
        repeat("own-monitor", 200_000, i -> buffer.length() + buffer.charAt(0));
        repeat("clock", 50_000, i -> System.currentTimeMillis() + (Thread.currentThread().isInterrupted() ? 1 : 0));
        Supplier<Long> one = () -> 1L;
        repeat("futures", 50_000, i -> CompletableFuture.completedFuture(i).thenApply(x -> x + one.get()).join());
    }

    public static void main(String[] args) throws Throwable {
        RANDOM.nextBytes(BYTES);
        language();
        loops();
        arrays();
        text();
        collections();
        reflection();
        buffers();
        digests();
        threads();
        if (args.length > 0) JOBS.keySet().retainAll(List.of(args));
        for (var job : JOBS.entrySet()) {
            long best = Long.MAX_VALUE, end = System.nanoTime() + NANOS_PER_JOB;
            for (long start = System.nanoTime(); start < end; start = System.nanoTime()) {
                sink += job.getValue().run();
                best = Math.min(best, System.nanoTime() - start);
            }
            System.out.println(job.getKey() + " " + Math.max(1, best / 1000));
        }
    }
}
