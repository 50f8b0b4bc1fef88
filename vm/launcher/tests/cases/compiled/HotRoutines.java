// The library's searches, conversions, checksums, ciphers and products give the same when hot, at every length and alignment.
import java.math.BigInteger;
import java.nio.*;
import java.nio.charset.*;
import java.security.MessageDigest;
import java.util.*;
import java.util.zip.*;
import javax.crypto.Cipher;
import javax.crypto.spec.*;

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

    /** In pieces and in place, with counters that carry, and now and then with a cipher that is not AES. */
    static Object cipher(Random random) throws Exception {
        String mode = List.of("ECB/PKCS5Padding", "CBC/PKCS5Padding", "CTR/NoPadding", "GCM/NoPadding").get(random.nextInt(4));
        boolean isAes = mode.startsWith("GCM") || random.nextInt(10) > 0;
        byte[] key = new byte[isAes ? 16 + 8 * random.nextInt(3) : 8], start = new byte[isAes ? 16 : 8];
        random.nextBytes(key);
        Arrays.fill(start, random.nextInt(start.length), start.length, (byte) -1);
        var secret = new SecretKeySpec(key, isAes ? "AES" : "DES");
        var parameters = mode.startsWith("ECB") ? null : mode.startsWith("GCM") ? new GCMParameterSpec(128, start) : new IvParameterSpec(start);
        Cipher cipher = Cipher.getInstance(secret.getAlgorithm() + "/" + mode);
        byte[] plain = bytes(random, random.nextInt(20) == 0 ? 3000 : 200), out = new byte[plain.length + 35];
        int cut = random.nextInt(plain.length + 1);
        cipher.init(Cipher.ENCRYPT_MODE, secret, parameters);
        int length = cipher.update(plain, 0, cut, out, 3);
        length += cipher.doFinal(plain, cut, plain.length - cut, out, 3 + length);
        byte[] encrypted = out.clone();
        cipher.init(Cipher.DECRYPT_MODE, secret, parameters);
        return new Object[] {encrypted, Arrays.copyOf(out, cipher.doFinal(out, 3, length, out, random.nextInt(4)))};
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
            String text = text(random, 300), other = alike(random, text);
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
        ByteBuffer direct = ByteBuffer.allocateDirect(300);
        run("checksums", 4000, random -> {
            byte[] bytes = bytes(random, 300);
            int from = random.nextInt(9);
            List<Long> sums = new ArrayList<>();
            for (Checksum checksum : List.of(new CRC32(), new CRC32C(), new Adler32())) {
                checksum.update(bytes);
                checksum.update(bytes, from, bytes.length - from);
                checksum.update(from * 77);
                checksum.update(direct.clear().put(bytes).flip().position(from));
                sums.add(checksum.getValue());
            }
            return sums;
        });
        run("digests", 1500, random -> {
            var digest = MessageDigest.getInstance(List.of("SHA-1", "SHA-224", "SHA-256", "SHA-384", "SHA-512").get(random.nextInt(5)));
            digest.update(bytes(random, 100));
            return digest.digest(bytes(random, 600));
        });
        run("base64", 6000, random -> {
            int kind = random.nextInt(3);
            byte[] text = List.of(Base64.getEncoder(), Base64.getUrlEncoder(), Base64.getMimeEncoder()).get(kind).encode(bytes(random, 200));
            byte[] spoilt = text.clone();
            if (random.nextInt(3) == 0) spoilt[random.nextInt(text.length)] = (byte) "=_/\n".charAt(random.nextInt(4));
            return new Object[] {text, List.of(Base64.getDecoder(), Base64.getUrlDecoder(), Base64.getMimeDecoder()).get(kind).decode(spoilt)};
        });
        run("ciphers", 5000, HotRoutines::cipher);
        run("products", 3000, random -> number(random, 900).multiply(number(random, 900)).pow(2));
        run("powers", 300, random -> number(random, 600).modPow(number(random, 100), number(random, 600).setBit(0)));
    }
}
