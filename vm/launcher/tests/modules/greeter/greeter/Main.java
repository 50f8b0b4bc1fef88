package greeter;

/** Reports how a program in a named module was launched. */
public class Main {
    public static void main(String[] args) {
        Module module = Main.class.getModule();
        System.out.println(module + " " + String.join(",", args));
        System.out.println(System.getProperty("sun.java.command"));
        System.out.println("class path '" + System.getProperty("java.class.path") + "'");
        System.out.println("exported " + Object.class.getModule().isExported("jdk.internal.misc", module));
    }
}
