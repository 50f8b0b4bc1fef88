// flags: -Xms72m -Xmx72m
// min heap on HotSpot 17 Serial: about 24 MB
// jars: tomcat10-embed-core jakarta-annotation-api
// packages: libtomcat10-embed-java libjakarta-annotation-api-java
import jakarta.servlet.http.*;
import java.io.*;
import java.net.Socket;
import java.nio.charset.StandardCharsets;
import java.nio.file.*;
import java.util.*;
import java.util.concurrent.locks.LockSupport;
import java.util.logging.*;
import org.apache.catalina.Context;
import org.apache.catalina.Session;
import org.apache.catalina.core.StandardServer;
import org.apache.catalina.startup.Tomcat;

/**
 * A shop in an embedded Tomcat, and clients that call on it over the loopback interface at a fixed rate, whether or not
 * it keeps up. Latency runs from when a request was due, so it includes the time that a client takes to wake.
 * Properties: rate (requests a second), and midden.latencies (a file for the last iteration's, in microseconds).
 */
public class TomcatShop {
    static final int RATE = Integer.getInteger("rate", 2500), REQUESTS = 2500, CLIENTS = 4, VISITORS = 1200;
    static final int PRODUCTS = 60_000, PAGE = 30, TIMEOUT_MILLIS = 60_000;
    static final String HOST = "127.0.0.1";
    static final Logger LOG = Logger.getLogger("org.apache");

    record Product(String name, int price, String blurb) {}

    static final Product[] catalogue = new Product[PRODUCTS];
    static final int[] latencies = new int[REQUESTS];

    /** Adds products to a list in the visitor's session, and shows the whole list. */
    static class Listing extends HttpServlet {
        @Override protected void doGet(HttpServletRequest request, HttpServletResponse response) throws IOException {
            HttpSession session = request.getSession();
            String list = getServletName();
            if (session.getAttribute(list) == null) session.setAttribute(list, new ArrayDeque<>());
            @SuppressWarnings("unchecked") var rows = (Deque<String>) session.getAttribute(list);
            int from = Integer.parseInt(request.getParameter("from"));
            int count = Integer.parseInt(request.getParameter("count"));
            for (Product product : Arrays.copyOfRange(catalogue, from, from + count))
                rows.addFirst("<tr><td>" + product.name + "<td>" + product.price + "<td>" + product.blurb + "\n");
            while (rows.size() > PAGE) rows.removeLast();
            response.setContentType("text/html;charset=UTF-8");
            PrintWriter page = response.getWriter();
            page.append("<h1>" + list + "</h1><table>");
            rows.forEach(page::write);
        }
    }

    /** One connection. No visitor uses two, so what each sees does not depend on timing. */
    static class Client extends Thread {
        final int number, port;
        final long start;
        long checksum;

        Client(int number, int port, long start) { this.number = number; this.port = port; this.start = start; }

        static String line(InputStream in) throws IOException {
            StringBuilder line = new StringBuilder();
            for (int next; (next = in.read()) != '\n'; line.append((char) next)) if (next < 0) throw new EOFException();
            return line.toString().strip();
        }

        /** Folds the page into the checksum, and returns the visitor's cookie. */
        String get(OutputStream out, InputStream in, String path, String cookie) throws IOException {
            String headers = "Host: " + HOST + "\r\n" + (cookie == null ? "" : "Cookie: " + cookie + "\r\n");
            out.write(("GET " + path + " HTTP/1.1\r\n" + headers + "\r\n").getBytes(StandardCharsets.US_ASCII));
            String status = line(in);
            if (!status.startsWith("HTTP/1.1 200")) throw new IOException(path + ": " + status);
            int length = -1;
            for (String header; !(header = line(in)).isEmpty(); ) {
                String[] parts = header.split(" ");
                if (parts[0].equals("Content-Length:")) length = Integer.parseInt(parts[1]);
                if (parts[0].equals("Set-Cookie:")) cookie = parts[1].replace(";", "");
            }
            checksum = checksum * 31 + Arrays.hashCode(in.readNBytes(length));
            return cookie;
        }

        @Override public void run() {
            Random random = new Random(70 + number);
            String[] cookies = new String[VISITORS / CLIENTS];
            try (Socket socket = new Socket(HOST, port)) {
                socket.setSoTimeout(TIMEOUT_MILLIS);
                InputStream in = new BufferedInputStream(socket.getInputStream());
                for (int request = number; request < REQUESTS; request += CLIENTS) {
                    long arrival = start + request * 1_000_000_000L / RATE;
                    for (long wait; (wait = arrival - System.nanoTime()) > 0; ) LockSupport.parkNanos(wait);
                    int visitor = random.nextInt(cookies.length), from = random.nextInt(PRODUCTS - PAGE);
                    String path = (random.nextInt(4) == 0 ? "/cart?count=2" : "/viewed?count=20") + "&from=" + from;
                    cookies[visitor] = get(socket.getOutputStream(), in, path, cookies[visitor]);
                    latencies[request] = (int) ((System.nanoTime() - arrival) / 1000);
                }
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        }
    }

    /** Tomcat needs a folder only to start, so none is left however the run ends after that. */
    static Context open(Tomcat tomcat) throws Exception {
        Path base = Files.createTempDirectory("TomcatShop");
        try {
            tomcat.setBaseDir(base.toString());
            ((StandardServer) tomcat.getServer()).setUtilityThreadsAsDaemon(true);
            tomcat.setPort(0);
            tomcat.getConnector().setProperty("address", HOST);
            tomcat.getConnector().setProperty("maxKeepAliveRequests", "-1");
            Context shop = tomcat.addContext("", null);
            for (String name : List.of("cart", "viewed"))
                Tomcat.addServlet(shop, name, new Listing()).addMapping("/" + name);
            tomcat.start();
            return shop;
        } finally {
            try (var paths = Files.walk(base)) {
                for (Path path : paths.sorted(Comparator.reverseOrder()).toList()) Files.delete(path);
            }
        }
    }

    static String iterate(Context shop, int port) throws InterruptedException {
        Client[] clients = new Client[CLIENTS];
        long checksum = 0, start = System.nanoTime();
        Arrays.setAll(clients, number -> new Client(number, port, start));
        for (Client client : clients) client.start();
        for (Client client : clients) {
            client.join();
            checksum = checksum * 31 + client.checksum;
        }
        Session[] sessions = shop.getManager().findSessions();
        for (Session session : sessions) session.expire();
        return "requests " + REQUESTS + ", sessions " + sessions.length + ", checksum " + Long.toHexString(checksum);
    }

    public static void main(String[] args) throws Exception {
        int iterations = args.length > 0 ? Integer.parseInt(args[0]) : 1;
        // Else the death of one thread would leave the others waiting.
        Thread.setDefaultUncaughtExceptionHandler((thread, error) -> {
            try { error.printStackTrace(); } finally { Runtime.getRuntime().halt(1); }
        });
        LOG.setLevel(Level.SEVERE);
        Tomcat tomcat = new Tomcat();
        Context shop = open(tomcat);
        Random random = new Random(67);
        Arrays.setAll(catalogue, i -> new Product("product-" + i, random.nextInt(10_000),
                                                  Long.toHexString(random.nextLong()).repeat(2 + random.nextInt(8))));
        String first = null;
        for (int i = 1; i <= iterations; i++) {
            long start = System.nanoTime();
            String result = iterate(shop, tomcat.getConnector().getLocalPort());
            System.err.println("iteration " + i + " " + (System.nanoTime() - start) / 1_000_000 + " ms");
            if (first == null) first = result;
            if (!first.equals(result)) throw new AssertionError(result + " differs from " + first);
        }
        tomcat.stop();
        tomcat.destroy();
        String file = System.getProperty("midden.latencies");
        if (file != null) Files.write(Path.of(file), Arrays.stream(latencies).mapToObj(Integer::toString).toList());
        System.out.println(first);
    }
}
