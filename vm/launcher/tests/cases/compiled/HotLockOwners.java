// The thread bean finds the monitors that compiled frames hold, each at the depth of the inlined frame that took it.
import java.lang.management.*;
import java.util.*;

public class HotLockOwners {
    static class Outer { }
    static class Middle { synchronized int enter(Object inner, Object last) { return innermost(inner, last) + 1; } }
    static class Inner { }
    static class Released { }
    static class Last { }

    static final ThreadMXBean BEAN = ManagementFactory.getThreadMXBean();
    static final Object RELEASED = new Released(), CONTENDED = new Last();
    static volatile boolean spin, spinning;
    static volatile Object published;

    static int outermost(Object outer, Middle middle, Object last) {
        synchronized (RELEASED) { published = outer; }
        synchronized (outer) {
            return middle.enter(published = new Inner(), last) + 1;
        }
    }

    static int innermost(Object inner, Object last) {
        synchronized (inner) {
            do spinning = spin; while (spinning);
            synchronized (last) { return 1; }
        }
    }

    static Thread startHotThen(Runnable prepare) {
        Thread thread = new Thread(() -> {
            Object free = new Last();
            for (int i = 0; i <= 30_000; i++) {
                if (i == 30_000) prepare.run();
                outermost(new Outer(), new Middle(), i == 30_000 ? CONTENDED : free);
            }
        });
        thread.start();
        return thread;
    }

    static ThreadInfo info(Thread thread) {
        return BEAN.getThreadInfo(new long[] {thread.getId()}, true, false)[0];
    }

    static void report(Thread thread) {
        // The locked objects move first.
        System.gc();
        ThreadInfo info = info(thread);
        System.out.println(info.getThreadState() + " on " + (info.getLockInfo() == null ? null : info.getLockInfo().getClassName())
                + " of " + info.getLockOwnerName() + " in " + Arrays.stream(info.getStackTrace()).limit(3).map(it -> it.getMethodName()).toList());
        for (MonitorInfo monitor : info.getLockedMonitors()) {
            boolean isPublished = monitor.getIdentityHashCode() == System.identityHashCode(published);
            System.out.println("  " + monitor.getClassName() + " at depth " + monitor.getLockedStackDepth() + " in "
                    + monitor.getLockedStackFrame().getMethodName() + ", published " + isPublished);
        }
    }

    public static void main(String[] args) throws InterruptedException {
        Thread blocked;
        synchronized (CONTENDED) {
            blocked = startHotThen(() -> { });
            while (!"main".equals(info(blocked).getLockOwnerName())) Thread.sleep(5);
            report(blocked);
        }
        blocked.join();

        Thread running = startHotThen(() -> spin = true);
        while (!spinning) Thread.sleep(5);
        report(running);

        // Another thread contends for a lock that the running frame took while it was free.
        Thread rival = new Thread(() -> { synchronized (published) { System.out.println("the rival got in"); } });
        rival.start();
        while (rival.getState() != Thread.State.BLOCKED) Thread.sleep(5);
        System.out.println("the rival waits for the runner " + (info(rival).getLockOwnerId() == running.getId()));
        spin = false;
        running.join();
        rival.join();
    }
}
