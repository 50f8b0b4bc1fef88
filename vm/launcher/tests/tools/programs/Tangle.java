import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.ReentrantLock;

/** Leaves threads in every state, with one deadlock of monitors and one of a monitor and a lock, then runs Resident. */
public class Tangle {
    static final class Left {}

    static final class Right {}

    static final class Bell {}

    static final CountDownLatch allHoldOne = new CountDownLatch(4);

    public static void main(String[] arguments) throws Exception {
        Object left = new Left(), right = new Right(), bell = new Bell();
        ReentrantLock lock = new ReentrantLock();
        Thread[] threads = {
            start("left-right", () -> cross(left, right)),
            start("right-left", () -> cross(right, left)),
            start("lock-class", () -> { lock.lock(); meet(); enterClass(); }),
            start("class-lock", () -> { synchronized (Tangle.class) { meet(); lock.lock(); } }),
            start("bystander", () -> { allHoldOne.await(); synchronized (left) {} }),
            start("waiter", () -> { synchronized (bell) { bell.wait(); } }),
            start("sleeper", () -> Thread.sleep(Long.MAX_VALUE)),
        };
        String[] states = {"BLOCKED", "BLOCKED", "BLOCKED", "WAITING", "BLOCKED", "WAITING", "TIMED_WAITING"};
        while (!lock.hasQueuedThreads()) Thread.sleep(1);
        for (int i = 0; i < threads.length; i++) {
            while (!threads[i].getState().name().equals(states[i])) Thread.sleep(1);
        }
        Resident.main(arguments);
    }

    static void cross(Object first, Object second) throws InterruptedException {
        synchronized (first) {
            meet();
            synchronized (second) {}
        }
    }

    static synchronized void enterClass() {}

    static void meet() throws InterruptedException {
        allHoldOne.countDown();
        allHoldOne.await();
    }

    interface Job { void run() throws InterruptedException; }

    static Thread start(String name, Job job) {
        Thread thread = new Thread(() -> {
            try {
                job.run();
            } catch (InterruptedException e) {
                throw new AssertionError(e);
            }
        }, name);
        thread.setDaemon(true);
        thread.start();
        return thread;
    }
}
