// A SecurityManager sees the right protection domains: through doPrivileged, reflection, handles and new threads.
// until: 21
// flags: -Djava.security.manager=allow
import java.lang.invoke.*;
import java.security.*;
import java.util.PropertyPermission;
import java.util.concurrent.*;

@SuppressWarnings("removal")
public class SecurityChecks {
    static final AccessControlContext POWERLESS =
            new AccessControlContext(new ProtectionDomain[] {new ProtectionDomain(null, null)});

    interface Attempt { Object run() throws Throwable; }

    static void attempt(String what, Attempt attempt) {
        try {
            attempt.run();
            System.out.println(what + ": allowed");
        } catch (Throwable e) {
            System.out.println(what + ": " + (e.getCause() == null ? e : e.getCause()));
        }
    }

    static <T> T restricted(PrivilegedAction<T> action) {
        return AccessController.doPrivileged(action, POWERLESS);
    }

    public static void main(String[] args) {
        ProtectionDomain own = SecurityChecks.class.getProtectionDomain();
        Policy.setPolicy(new Policy() {
            @Override
            public boolean implies(ProtectionDomain domain, Permission permission) {
                return domain == own && !permission.getName().equals("secret");
            }
        });
        System.setSecurityManager(new SecurityManager() {
            @Override
            public void checkPrintJobAccess() {
                throw new SecurityException("asked by " + getClassContext()[1].getName());
            }
        });

        PrivilegedAction<String> read = () -> System.getProperty("open");
        attempt("granted", read::run);
        attempt("not granted", () -> System.getProperty("secret"));
        attempt("by reflection", () -> System.class.getMethod("getProperty", String.class).invoke(null, "secret"));
        attempt("by a handle", () -> MethodHandles.lookup()
                .findStatic(System.class, "getProperty", MethodType.methodType(String.class, String.class))
                .invoke("secret"));
        attempt("restricted", () -> restricted(read));
        attempt("privileged again", () -> restricted(() -> AccessController.doPrivileged(read)));
        attempt("privileged for another permission", () -> restricted(
                () -> AccessController.doPrivileged(read, null, new PropertyPermission("other", "read"))));
        attempt("in a thread made while restricted", () -> {
            FutureTask<String> task = new FutureTask<>(read::run);
            restricted(() -> new Thread(task)).start();
            return task.get();
        });
        attempt("class context", () -> { System.getSecurityManager().checkPrintJobAccess(); return null; });
    }
}
