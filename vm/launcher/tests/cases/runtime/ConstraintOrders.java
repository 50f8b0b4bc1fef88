// A loader constraint holds whether it is imposed before or after the class loads, and by a field or an override.
import java.io.IOException;
import java.util.Set;

public class ConstraintOrders {
    public static class Token { }
    public static class Service {
        public static Token current;
        public static void accept(Token[] tokens) { }
        public Token make() { return null; }
    }
    public interface Maker { Token make(); }

    public static class LoadsLater implements Runnable {
        public void run() { Service.accept(null); System.out.print("called, "); new Token(); }
    }
    public static class ReadsField implements Runnable {
        public void run() { new Token(); System.out.print(Service.current + ", "); }
    }
    public static class Overrides extends Service implements Runnable {
        @Override public Token make() { return new Token(); }
        public void run() { use((Service) this); }
    }
    public static class Implements implements Maker, Runnable {
        public Token make() { return new Token(); }
        public void run() { use((Maker) this); }
    }

    public static void use(Service service) { service.make(); }
    public static void use(Maker maker) { maker.make(); }

    static void run(String client, Set<String> own) throws Exception {
        ClassLoader child = new ClassLoader() {
            @Override protected Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
                if (!own.contains(name.substring(name.indexOf('$') + 1))) return super.loadClass(name, resolve);
                try (var in = getResourceAsStream(name + ".class")) {
                    byte[] bytes = in.readAllBytes();
                    return defineClass(name, bytes, 0, bytes.length);
                } catch (IOException e) {
                    throw new ClassNotFoundException(name, e);
                }
            }
        };
        System.out.print(client + (own.contains("Token") ? " with its own Token: " : ": "));
        try {
            ((Runnable) child.loadClass("ConstraintOrders$" + client).getConstructor().newInstance()).run();
            System.out.println("ran");
        } catch (LinkageError e) {
            System.out.println(e.getClass().getName() + " " + e.getMessage().startsWith("loader constraint violation"));
        }
    }

    public static void main(String[] args) throws Exception {
        new Token();
        for (String client : new String[] {"LoadsLater", "ReadsField", "Overrides", "Implements"}) {
            run(client, Set.of(client));
            run(client, Set.of(client, "Token"));
        }
    }
}
