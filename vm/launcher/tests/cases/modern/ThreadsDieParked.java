// flags: -Xmx64m -Djdk.trackAllThreads=false
// jdk: 21
import java.lang.ref.WeakReference;
import java.util.concurrent.*;
import java.util.concurrent.locks.LockSupport;

/** A parked thread's frames are no roots: they die with it, and hold nothing that they have dropped. */
public class ThreadsDieParked {
    static volatile WeakReference<Object> watched;

    static boolean dies(WeakReference<Object> reference) throws InterruptedException {
        for (int i = 0; i < 20 && !reference.refersTo(null); i++) {
            System.gc();
            Thread.sleep(5);
        }
        return reference.refersTo(null);
    }

    static void hold() {
        byte[] held = new byte[100_000];
        watched = new WeakReference<>(held);
        LockSupport.park();
        held[0]++;
    }

    static void awaitPark(Thread thread) throws InterruptedException {
        while (thread.getState() != Thread.State.WAITING) Thread.sleep(1);
    }

    public static void main(String[] args) throws Exception {
        var returned = new Semaphore(0);
        Thread thread = Thread.startVirtualThread(() -> {
            hold();
            returned.release();
            LockSupport.park();
        });
        awaitPark(thread);
        System.gc();
        System.out.println("kept while its thread is: " + !watched.refersTo(null));
        LockSupport.unpark(thread);
        returned.acquire();
        awaitPark(thread);
        System.out.println("dropped by a frame that has returned: " + dies(watched));

        awaitPark(Thread.startVirtualThread(ThreadsDieParked::hold));
        System.out.println("dropped with its thread: " + dies(watched));

        // Far more than the heap holds.
        for (int i = 0; i < 3000; i++) {
            Thread abandoned = Thread.startVirtualThread(ThreadsDieParked::hold);
            if (i % 50 == 0) awaitPark(abandoned);
        }
        System.out.println("done");
    }
}
