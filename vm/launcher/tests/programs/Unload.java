import java.net.URL;
import java.net.URLClassLoader;

/** Initialises a class in a loader of its own, drops the loader, and collects. */
public class Unload {
    static class Plugin {
        byte small;
        long large;
    }

    static void load() throws Exception {
        URL[] here = {Unload.class.getProtectionDomain().getCodeSource().getLocation()};
        try (URLClassLoader loader = new URLClassLoader(here, null)) {
            Class.forName("Unload$Plugin", true, loader);
        }
    }

    public static void main(String[] args) throws Exception {
        load();
        System.gc();
    }
}
