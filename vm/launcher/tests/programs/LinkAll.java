import java.net.URI;
import java.nio.file.*;
import java.util.List;

/** Links every class of java.base or, if some are named, of jars on the class path. Prints those that are refused. */
public class LinkAll {
    static int linked;

    public static void main(String[] jars) throws Exception {
        if (jars.length == 0) linkAll(Path.of(URI.create("jrt:/java.base")));
        for (String jar : jars) linkAll(FileSystems.newFileSystem(Path.of(jar)).getPath("/"));
        System.out.println(linked + " linked");
    }

    static void linkAll(Path root) throws Exception {
        List<String> files = Files.walk(root).map(file -> root.relativize(file).toString()).sorted().toList();
        for (String file : files) {
            if (!file.endsWith(".class") || file.contains("-")) continue;
            String name = file.substring(0, file.length() - ".class".length()).replace('/', '.');
            try {
                // Reflection links a class without initialising it.
                Class.forName(name, false, LinkAll.class.getClassLoader()).getConstructors();
                linked++;
            } catch (NoClassDefFoundError needsAnotherJar) {
                continue;
            } catch (LinkageError e) {
                System.out.println(name + ": " + e);
            }
        }
    }
}
