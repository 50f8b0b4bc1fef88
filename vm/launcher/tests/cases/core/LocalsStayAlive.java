// A local keeps its object until it is overwritten, even if it is never read again; a discarded result keeps nothing.
// flags: -XX:CompileCommand=quiet -XX:CompileCommand=exclude,LocalsStayAlive::*
import java.lang.ref.WeakReference;

public class LocalsStayAlive {
    static WeakReference<Object> watched;

    static Object watch() {
        Object object = new byte[1000];
        watched = new WeakReference<>(object);
        return object;
    }

    static void report(String when) {
        System.gc();
        System.out.println(when + ": " + !watched.refersTo(null));
    }

    public static void main(String[] args) {
        watch();
        report("discarded");
        Object local = watch();
        report("in a local");
        local = null;
        report("overwritten");
    }
}
