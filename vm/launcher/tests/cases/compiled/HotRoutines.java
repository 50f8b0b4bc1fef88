// The library's searches, conversions, checksums and products give the same when hot, at every length and alignment.
import java.math.BigInteger;
import java.nio.*;
import java.nio.charset.*;
import java.security.MessageDigest;
import java.util.*;
import java.util.zip.*;

public class HotRoutines {
    interface Trial {
        Object of(Random random) throws Exception;
    }

    static final String[] ALPHABETS = {"ab", "abcdefgh", "a\u00e9\u00ff\u0080\u007f", "a\u0161\u6100\u0100", "\u0101\u0001\ud83d\ude00"};

    /** Mostly one letter, so that texts agree, and stay narrow, for long. */
    static String text(Random random, int longest) {
        String alphabet = ALPHABETS[random.nextInt(ALPHABETS.length)];
        char[] letters = new char[random.nextInt(longest)];
        Arrays.fill(letters, 'a');
        for (int i = letters.length == 0 ? 0 : random.nextInt(4); i > 0; i--) {
            letters[random.nextInt(letters.length)] = alphabet.charAt(random.nextInt(alphabet.length()));
        }
        return new String(letters);
    }

    static String alike(Random random, String text) {
        int cut = random.nextInt(text.length() + 1);
        return text.substring(0, cut) + text(random, 3) + text.substring(Math.min(cut + 1, text.length()));
    }

    static byte[] bytes(Random random, int longest) {
        byte[] bytes = new byte[random.nextInt(longest)];
        random.nextBytes(bytes);
        return bytes;
    }

    /** Runs of ones make every carry. */
    static BigInteger number(Random random, int bits) {
        BigInteger ones = BigInteger.ONE.shiftLeft(1 + random.nextInt(bits)).subtract(BigInteger.ONE);
        return random.nextBoolean() ? ones : new BigInteger(1 + random.nextInt(bits), random);
    }

    static void run(String name, int count, Trial trial) {
        Random random = new Random(1);
        long hash = 0, thrown = 0;
        for (int i = 0; i < count; i++) {
            try {
                hash = hash * 31 + Arrays.deepHashCode(new Object[] {trial.of(random)});
            } catch (Exception e) {
                hash = hash * 31 + e.getClass().getName().length();
                thrown++;
            }
        }
        System.out.println(name + " " + Long.toHexString(hash) + ", threw " + thrown);
    }

    public static void main(String[] args) {
        run("compare", 6000, random -> {
            String text = text(random, 200), other = alike(random, text);
            return List.of(text.compareTo(other), text.equals(other), Arrays.equals(text.toCharArray(), other.toCharArray()));
        });
        run("search", 6000, random -> {
            String text = text(random, 200), wanted = text(random, 5);
            int from = random.nextInt(60) - 5;
            return List.of(text.indexOf(wanted, from), text.indexOf(wanted), new StringBuilder(text).indexOf(wanted, from),
                    text.indexOf((wanted + "b").codePointAt(0), from));
        });
        run("mismatch", 6000, random -> {
            String text = text(random, 200), other = alike(random, text);
            long[][] longs = {text.chars().asLongStream().toArray(), other.chars().asLongStream().toArray()};
            byte[][] bytes = {text.getBytes(StandardCharsets.UTF_8), other.getBytes(StandardCharsets.UTF_8)};
            return List.of(Arrays.compare(longs[0], longs[1]), Arrays.mismatch(text.toCharArray(), other.toCharArray()),
                    Arrays.mismatch(bytes[0], 3, bytes[0].length, bytes[1], 3, bytes[1].length));
        });
        run("transcode", 4000, random -> {
            String text = text(random, 200);
            Charset charset = List.of(StandardCharsets.UTF_8, StandardCharsets.ISO_8859_1, StandardCharsets.US_ASCII).get(random.nextInt(3));
            ByteBuffer encoded = charset.encode(CharBuffer.wrap(text.toCharArray()));
            char[] part = new char[150];
            text.getChars(random.nextInt(3), text.length(), part, random.nextInt(3));
            return new Object[] {text.getBytes(charset), encoded, charset.decode(encoded.duplicate()).toString(), part,
                new String(text.getBytes(charset), charset), new StringBuilder("\u0161").append(text).substring(1)};
        });
        run("checksums", 4000, random -> {
            byte[] bytes = bytes(random, 300);
            int from = random.nextInt(9);
            List<Long> sums = new ArrayList<>();
            for (Checksum checksum : List.of(new CRC32(), new CRC32C(), new Adler32())) {
                checksum.update(bytes);
                checksum.update(bytes, from, bytes.length - from);
                sums.add(checksum.getValue());
            }
            return sums;
        });
        run("digests", 1500, random -> {
            var digest = MessageDigest.getInstance(List.of("SHA-1", "SHA-224", "SHA-256", "SHA-384", "SHA-512").get(random.nextInt(5)));
            digest.update(bytes(random, 100));
            return digest.digest(bytes(random, 600));
        });
        run("products", 3000, random -> number(random, 900).multiply(number(random, 900)).pow(2));
        run("powers", 300, random -> number(random, 600).modPow(number(random, 100), number(random, 600).setBit(0)));
    }
}
