// Sockets and selectors over the loopback interface, and files mapped into memory.
import java.io.*;
import java.net.*;
import java.nio.*;
import java.nio.channels.*;
import java.nio.file.*;
import java.util.concurrent.*;

public class SocketsAndMappings {
    static final InetSocketAddress ANY_PORT = new InetSocketAddress(InetAddress.getLoopbackAddress(), 0);

    static void streams(ExecutorService pool) throws Exception {
        try (ServerSocket server = new ServerSocket(0, 1, ANY_PORT.getAddress())) {
            Future<Long> echoed = pool.submit(() -> {
                try (Socket peer = server.accept()) { return peer.getInputStream().transferTo(peer.getOutputStream()); }
            });
            try (Socket client = new Socket(server.getInetAddress(), server.getLocalPort())) {
                client.setSoTimeout(20);
                try { client.getInputStream().read(); } catch (SocketTimeoutException e) { System.out.println(e); }
                // The other thread is blocked in the kernel, and must not hold this up.
                System.gc();
                client.setSoTimeout(0);
                client.getOutputStream().write("echo".getBytes());
                client.shutdownOutput();
                System.out.println(new String(client.getInputStream().readAllBytes()) + " " + echoed.get());
            }
        }
    }

    static void selectors() throws Exception {
        try (Selector selector = Selector.open(); var server = ServerSocketChannel.open().bind(ANY_PORT);
                var client = SocketChannel.open(server.getLocalAddress())) {
            server.configureBlocking(false).register(selector, SelectionKey.OP_ACCEPT);
            selector.select(key -> System.out.println("acceptable " + key.isAcceptable()));
            try (SocketChannel peer = server.accept()) {
                peer.configureBlocking(false).register(selector, SelectionKey.OP_READ);
                System.out.println("woken with " + selector.wakeup().select());
                client.write(ByteBuffer.wrap(new byte[] {9}));
                selector.select(key -> System.out.println("readable " + key.isReadable()));
                System.out.println("read " + peer.read(ByteBuffer.allocateDirect(8)));
            }
            Thread reader = new Thread(() -> {
                try (var idle = DatagramChannel.open().bind(ANY_PORT)) {
                    idle.receive(ByteBuffer.allocate(1));
                } catch (IOException e) {
                    System.out.println(e);
                }
            });
            reader.start();
            Thread.sleep(50);
            reader.interrupt();
            reader.join();
        }
        try (DatagramSocket socket = new DatagramSocket(ANY_PORT)) {
            socket.send(new DatagramPacket(new byte[5], 5, socket.getLocalSocketAddress()));
            DatagramPacket packet = new DatagramPacket(new byte[9], 9);
            socket.receive(packet);
            System.out.println("datagram of " + packet.getLength());
        }
    }

    static void mappings() throws IOException {
        Path file = Files.createTempFile("mapped", null);
        try (var channel = FileChannel.open(file, StandardOpenOption.READ, StandardOpenOption.WRITE); var lock = channel.lock()) {
            MappedByteBuffer shared = channel.map(FileChannel.MapMode.READ_WRITE, 0, 1 << 16);
            for (int i = 0; shared.hasRemaining(); i++) shared.putInt(i);
            shared.force();
            channel.map(FileChannel.MapMode.PRIVATE, 0, 4096).putInt(4, -1);
            System.gc();
            int[] some = new int[3];
            channel.map(FileChannel.MapMode.READ_ONLY, 4, 12).load().asIntBuffer().get(some);
            System.out.println(java.util.Arrays.toString(some) + " " + ByteBuffer.wrap(Files.readAllBytes(file)).getInt(4000));
        } finally {
            Files.delete(file);
        }
    }

    public static void main(String[] args) throws Exception {
        ExecutorService pool = Executors.newSingleThreadExecutor();
        try { streams(pool); } finally { pool.shutdownNow(); }
        selectors();
        mappings();
    }
}
