// Classes that are kept fill the compressed class space; once they are dropped, there is room again.
// flags: -Xmx64m -XX:CompressedClassSpaceSize=4m
import java.util.*;

public class ClassSpaceLimit {
    public static class Small { }

    static Class<?> define(byte[] bytes) {
        return new ClassLoader() { Class<?> define() { return defineClass(null, bytes, 0, bytes.length); } }.define();
    }

    public static void main(String[] args) throws Exception {
        byte[] small = ClassSpaceLimit.class.getResourceAsStream("ClassSpaceLimit$Small.class").readAllBytes();
        List<Class<?>> kept = new ArrayList<>();
        try {
            while (true) kept.add(define(small));
        } catch (OutOfMemoryError e) {
            kept.clear();
            System.gc();
            boolean traced = Arrays.stream(e.getStackTrace()).anyMatch(frame -> frame.getMethodName().equals("main"));
            System.out.println(e.getMessage() + "; traced " + traced);
        }
        System.out.println(define(small).getName());
    }
}
