// Code that leaves by a side exit when the heap has no room for its local objects throws, and keeps no lock.
// flags: -Xmx8m -XX:GCStressInterval=0 -XX:CompileCommand=quiet -XX:CompileCommand=exclude,LocalsInFullHeap::main
public class LocalsInFullHeap {
    static final Object LOCK = new Object();
    static Object[] chain;
    static Error[] errors = new Error[10];

    static class Wide { long a, b, c, d, e, f, g, h; }

    static long byGuard(int n) {
        Wide wide = new Wide();
        synchronized (LOCK) {
            wide.a = n;
            if (n < 0) chain[1] = wide;
        }
        return wide.a;
    }

    static long byException(int n, RuntimeException failure) {
        Wide wide = new Wide();
        try {
            synchronized (wide) {
                check(n, failure);
            }
        } catch (RuntimeException e) {
            chain[1] = wide;
        }
        return wide.a;
    }

    static void check(int n, RuntimeException failure) {
        if (n < 0) throw failure;
    }

    public static void main(String[] args) {
        RuntimeException failure = new RuntimeException();
        for (int i = 0; i < 30_000; i++) byException((int) byGuard(i), failure);
        for (int way = 0; way < 2; way++) {
            boolean isExhausted = false;
            // An error that has been caught leaves a little room.
            for (int round = 0; round < 10; round++) {
                try {
                    while (true) chain = new Object[] {chain, null};
                } catch (OutOfMemoryError full) {
                    errors[round] = full;
                }
            }
            try {
                if (way == 0) byGuard(-1); else byException(-1, failure);
            } catch (OutOfMemoryError again) {
                isExhausted = true;
            }
            chain = null;
            System.out.println("exhausted " + isExhausted + ", holds " + Thread.holdsLock(LOCK));
        }
    }
}
