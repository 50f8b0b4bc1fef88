// Locks in hot code: nested deeply, hashed, moved, contended, waited on, and left by exceptions.
public class HotLocks {
    static final int CALLS = 20_000, THREADS = 3;
    static final RuntimeException PREPARED = new RuntimeException();

    long count;
    int turn;
    static long staticCount;
    static Object garbage;

    synchronized int nest(int depth) {
        return depth == 0 ? (Thread.holdsLock(this) ? 1 : 0) : nest(depth - 1);
    }

    static boolean hashSurvives(Object fresh, boolean hashFirst) {
        int before = hashFirst ? fresh.hashCode() : 0, inside;
        synchronized (fresh) {
            inside = fresh.hashCode();
            garbage = new byte[500];
        }
        return inside == fresh.hashCode() && (!hashFirst || inside == before) && !Thread.holdsLock(fresh);
    }

    synchronized void throwIf(boolean fail) {
        if (fail) throw PREPARED;
    }

    boolean releasedByThrow(Object outer, boolean fail) {
        try {
            synchronized (outer) { throwIf(fail); }
        } catch (RuntimeException e) {
            count++;
        }
        return !Thread.holdsLock(this) && !Thread.holdsLock(outer);
    }

    static synchronized void addStatic() { staticCount++; }

    void add(int i) {
        synchronized (this) {
            long seen = count;
            // Giving way inside the lock makes contention certain, even on one core.
            if (i % 1000 == 0) Thread.yield();
            count = seen + 1;
        }
        addStatic();
    }

    /** Waiting gives up both holds, and takes both back. */
    synchronized void takeTurn(int me, boolean alone) throws InterruptedException {
        synchronized (this) {
            while (!alone && turn != me) wait();
            turn = 1 - me;
            notifyAll();
        }
        if (Thread.holdsLock(this)) count++;
    }

    static boolean notifyIsRefused(Object monitor, Object held) {
        synchronized (held) {
            try {
                monitor.notify();
                return false;
            } catch (IllegalMonitorStateException e) {
                return true;
            }
        }
    }

    interface Work { void run(int me) throws InterruptedException; }

    static void inThreads(int count, Work work) throws InterruptedException {
        Thread[] threads = new Thread[count];
        for (int i = 0; i < count; i++) {
            int me = i;
            threads[i] = new Thread(() -> {
                try { work.run(me); } catch (InterruptedException e) { throw new AssertionError(e); }
            });
            threads[i].start();
        }
        for (Thread thread : threads) thread.join();
    }

    public static void main(String[] args) throws InterruptedException {
        int nested = 0, hashed = 0, released = 0, refused = 0;
        HotLocks thrower = new HotLocks();
        for (int i = 0; i < 2 * CALLS; i++) {
            HotLocks fresh = new HotLocks();
            nested += fresh.nest(i > CALLS && i % 50 == 0 ? i % 293 : 2) - (Thread.holdsLock(fresh) ? 1 : 0);
            if (hashSurvives(new Object(), i % 2 == 0)) hashed++;
            if (thrower.releasedByThrow(fresh, i >= CALLS && i % 2 == 0)) released++;
            if (notifyIsRefused(fresh, i >= CALLS && i % 100 == 0 ? thrower : fresh)) refused++;
        }
        System.out.println("nested " + nested + ", hashed " + hashed + ", refused " + refused);
        System.out.println("released " + released + " after " + thrower.count + " throws");

        HotLocks shared = new HotLocks();
        inThreads(THREADS, me -> {
            for (int i = 0; i < 3 * CALLS; i++) {
                shared.add(i);
                if (i % CALLS == CALLS - 1) synchronized (shared) { System.gc(); }
            }
        });
        System.out.println("contended " + shared.count + " " + staticCount);

        HotLocks table = new HotLocks();
        for (int i = 0; i < CALLS; i++) table.takeTurn(1, true);
        inThreads(2, me -> {
            for (int i = 0; i < 500; i++) table.takeTurn(me, false);
        });
        System.out.println("turns " + table.count);
    }
}
