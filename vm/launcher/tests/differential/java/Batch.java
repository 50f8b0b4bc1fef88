import java.net.URL;
import java.net.URLClassLoader;

/**
 * Runs the driver for each of some seeds. Each needs its classes as they are before any has run, so all but the first
 * get a loader of their own. The compiler treats classes that can be unloaded differently, so that covers both kinds.
 */
public class Batch {
    public static void main(String[] seeds) throws Exception {
        Driver.main(new String[] {seeds[0]});
        URL[] classes = {Batch.class.getProtectionDomain().getCodeSource().getLocation()};
        for (int i = 1; i < seeds.length; i++) {
            Class<?> driver = new URLClassLoader(classes, null).loadClass("Driver");
            driver.getMethod("main", String[].class).invoke(null, (Object) new String[] {seeds[i]});
        }
    }
}
