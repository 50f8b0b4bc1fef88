// What the thread bean says of other threads: locks, deadlocks, time and allocation; and the platform MBean server.
import java.lang.management.*;
import java.util.*;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.*;
import javax.management.*;

public class ThreadBeans {
    static class Outer {}
    static class Inner {}

    static final com.sun.management.ThreadMXBean BEAN = (com.sun.management.ThreadMXBean) ManagementFactory.getThreadMXBean();
    static final ReentrantLock LOCK = new ReentrantLock();
    static final Object OUTER = new Outer(), INNER = new Inner();
    static volatile boolean hasMonitors;
    static volatile Object kept;

    static synchronized void takeMonitorsThenLock(Object outer) {
        synchronized (outer) {
            synchronized (INNER) {
                hasMonitors = true;
                while (!LOCK.isLocked()) Thread.onSpinWait();
                LOCK.lock();
            }
        }
    }

    static void takeLockThenMonitor() {
        while (!hasMonitors) Thread.onSpinWait();
        LOCK.lock();
        synchronized (INNER) { kept = null; }
    }

    static Thread start(String name, Runnable body) {
        Thread thread = new Thread(body, name);
        thread.setDaemon(true);
        thread.start();
        return thread;
    }

    static void locks() throws InterruptedException {
        System.out.println("deadlocked " + BEAN.findDeadlockedThreads());
        Thread first = start("first", () -> takeMonitorsThenLock(OUTER)), second = start("second", ThreadBeans::takeLockThenMonitor);
        while (BEAN.findDeadlockedThreads() == null || first.getState() != Thread.State.WAITING) Thread.sleep(1);
        System.out.println("deadlocked " + BEAN.findDeadlockedThreads().length + ", on monitors " + BEAN.findMonitorDeadlockedThreads());
        System.out.println("time unless monitored " + BEAN.getThreadInfo(second.getId()).getBlockedTime());
        BEAN.setThreadContentionMonitoringEnabled(true);
        long[] both = {first.getId(), second.getId()};
        System.out.println("monitored " + Arrays.stream(BEAN.getThreadInfo(both)).allMatch(it -> it.getBlockedTime() >= 0));
        for (ThreadInfo info : BEAN.dumpAllThreads(true, true)) {
            if (info.getThreadId() != first.getId() && info.getThreadId() != second.getId()) continue;
            System.out.println(info.getThreadName() + " " + info.getThreadState() + " on " + info.getLockInfo().getClassName()
                    + " of " + info.getLockOwnerName() + ", counted " + (info.getBlockedCount() + info.getWaitedCount() > 0));
            Arrays.stream(info.getLockedMonitors()).map(it -> it.getClassName() + " in " + it.getLockedStackFrame().getMethodName())
                    .sorted().forEach(it -> System.out.println("  monitor " + it));
            for (LockInfo lock : info.getLockedSynchronizers()) System.out.println("  owns " + lock.getClassName());
        }
    }

    static void usage() throws InterruptedException {
        CountDownLatch worked = new CountDownLatch(1), measured = new CountDownLatch(1);
        Thread worker = start("worker", () -> {
            for (int i = 0; i < 10; i++) kept = new byte[1 << 20];
            while (BEAN.getCurrentThreadUserTime() < 30_000_000) Thread.onSpinWait();
            worked.countDown();
            try { measured.await(); } catch (InterruptedException e) { throw new AssertionError(e); }
        });
        worked.await();
        long id = worker.getId(), user = BEAN.getThreadUserTime(id), total = BEAN.getThreadCpuTime(new long[] {id})[0];
        System.out.println("time " + (user >= 30_000_000) + " " + (total > 0) + ", megabytes " + (BEAN.getThreadAllocatedBytes(id) >> 20));
        while (BEAN.getThreadInfo(id).getWaitedTime() < 5) Thread.sleep(1);
        measured.countDown();
        worker.join();
        while (BEAN.getThreadCpuTime(id) != -1 || BEAN.getThreadAllocatedBytes(id) != -1) Thread.sleep(1);
        System.out.println("an ended thread has no figures");
    }

    static void server() throws JMException {
        MBeanServer server = ManagementFactory.getPlatformMBeanServer();
        for (String type : List.of("ClassLoading", "Memory", "OperatingSystem", "Runtime", "Threading")) {
            ObjectName name = new ObjectName("java.lang:type=" + type);
            List<String> failures = new ArrayList<>();
            for (MBeanAttributeInfo attribute : server.getMBeanInfo(name).getAttributes()) {
                try { server.getAttribute(name, attribute.getName()); } catch (RuntimeException e) { failures.add(attribute.getName()); }
            }
            System.out.println(type + " cannot give " + failures);
        }
    }

    public static void main(String[] args) throws Exception {
        locks();
        usage();
        server();
    }
}
