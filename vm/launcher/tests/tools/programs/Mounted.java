import java.util.concurrent.locks.LockSupport;

/** Has a virtual thread that is parked and one that runs, if the JDK has such threads. */
public class Mounted {
    static volatile boolean spins;

    static void rest() {
        while (true) LockSupport.park();
    }

    static void spin() {
        while (true) spins = true;
    }

    public static void main(String[] args) throws Exception {
        if (Runtime.version().feature() >= 21) {
            var start = Thread.class.getMethod("startVirtualThread", Runnable.class);
            var resting = (Thread) start.invoke(null, (Runnable) Mounted::rest);
            while (resting.getState() != Thread.State.WAITING) Thread.sleep(1);
            start.invoke(null, (Runnable) Mounted::spin);
            while (!spins) Thread.sleep(1);
        }
        System.out.println("ready");
        System.in.read();
    }
}
