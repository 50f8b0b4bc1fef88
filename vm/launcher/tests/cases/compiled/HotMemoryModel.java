// What the memory model promises holds in hot code: volatile reads repeat, stores are ordered, finals are seen set.
import java.lang.invoke.*;
import java.util.function.IntConsumer;

public class HotMemoryModel {
    static final int TRIALS = 200_000;

    static volatile boolean staticFlag;
    volatile long wideFlag;
    volatile Object referenceFlag;
    int payload;
    boolean guarded, opaque;

    static class Cell {
        volatile int left, right;
        int plainLeft, plainRight;
        boolean leftMissed, rightMissed, fencedLeftMissed, fencedRightMissed;
    }

    static class Frozen {
        final int number;
        final long[] array;

        Frozen(int number) {
            this.number = number;
            array = new long[] {number, ~number};
        }
    }

    static Frozen racy = new Frozen(1);
    static volatile int arrivals;

    static Thread start(Runnable body) {
        Thread thread = new Thread(body);
        thread.setDaemon(true);
        thread.start();
        return thread;
    }

    static void both(IntConsumer body) throws InterruptedException {
        Thread other = start(() -> body.accept(1));
        body.accept(0);
        other.join();
    }

    /** The spinner reads the payload before its loop too, and must not reuse that value. */
    void spin(String name, Runnable await, Runnable release) throws InterruptedException {
        int[] gained = {0};
        arrivals = 0;
        Thread spinner = start(() -> {
            int before = payload;
            arrivals = 1;
            await.run();
            gained[0] = payload - before;
        });
        while (arrivals == 0) Thread.sleep(1);
        Thread.sleep(100);
        payload += 42;
        release.run();
        spinner.join(20_000);
        System.out.println(name + ": ended " + !spinner.isAlive() + ", gained " + gained[0]);
    }

    synchronized boolean isGuardedSet() { return guarded; }

    void spins() throws Exception {
        VarHandle handle = MethodHandles.lookup().findVarHandle(HotMemoryModel.class, "opaque", boolean.class);
        spin("static", () -> { while (!staticFlag) { } }, () -> staticFlag = true);
        spin("long", () -> { while (wideFlag == 0) { } }, () -> wideFlag = 1L << 40);
        spin("reference", () -> { while (referenceFlag == null) { } }, () -> referenceFlag = this);
        spin("lock", () -> { while (!isGuardedSet()) { } }, () -> { synchronized (this) { guarded = true; } });
        spin("acquire", () -> { while (!(boolean) handle.getAcquire(this)) { } }, () -> handle.setRelease(this, true));
    }

    /** Each side raises its flag and then looks at the other's, so they cannot both miss. */
    static void race(Cell cell, int side) {
        if (side == 0) {
            cell.left = 1;
            cell.leftMissed = cell.right == 0;
            cell.plainLeft = 1;
            VarHandle.fullFence();
            cell.fencedLeftMissed = cell.plainRight == 0;
        } else {
            cell.right = 1;
            cell.rightMissed = cell.left == 0;
            cell.plainRight = 1;
            VarHandle.fullFence();
            cell.fencedRightMissed = cell.plainLeft == 0;
        }
    }

    static void dekker() throws InterruptedException {
        Cell[] cells = new Cell[TRIALS];
        for (int i = 0; i < TRIALS; i++) cells[i] = new Cell();
        var progress = new java.util.concurrent.atomic.AtomicIntegerArray(64);
        both(side -> {
            for (int i = 0; i < TRIALS; i++) {
                if (i % 16 == 0) {
                    // The sides keep in step while both have a core, and do not wait long when one has none.
                    progress.set(side * 32, i);
                    for (int spins = 0; spins < 200 && progress.get(32 - side * 32) < i; spins++) Thread.onSpinWait();
                }
                race(cells[i], side);
            }
        });
        int volatiles = 0, fences = 0;
        for (Cell cell : cells) {
            if (cell.leftMissed && cell.rightMissed) volatiles++;
            if (cell.fencedLeftMissed && cell.fencedRightMissed) fences++;
        }
        System.out.println("both missed: with volatiles " + volatiles + ", with fences " + fences);
    }

    static boolean isWhole(Frozen seen) {
        return seen.number != 0 && seen.array != null && seen.array.length == 2 && seen.array[1] == ~seen.number;
    }

    static void publication() throws InterruptedException {
        int[] broken = new int[2];
        both(side -> {
            for (int i = 1; i <= TRIALS; i++) {
                racy = new Frozen(i);
                VarHandle.acquireFence();
                if (!isWhole(racy)) broken[side]++;
            }
        });
        System.out.println("half-built objects seen " + (broken[0] + broken[1]));
    }

    public static void main(String[] args) throws Exception {
        new HotMemoryModel().spins();
        dekker();
        publication();
    }
}
