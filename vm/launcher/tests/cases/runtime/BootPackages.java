// Every package that the boot loader lists has a Package, although it also holds arrays, primitives and proxies.
import java.lang.reflect.Proxy;
import java.util.*;

public class BootPackages {
    public static void main(String[] args) {
        Proxy.newProxyInstance(null, new Class<?>[] {Runnable.class}, (proxy, method, arguments) -> null);
        List<Package> packages = Arrays.asList(Package.getPackages());
        System.out.println("null among them: " + packages.contains(null));
        System.out.println("java.lang among them: " + packages.contains(String.class.getPackage()));
    }
}
