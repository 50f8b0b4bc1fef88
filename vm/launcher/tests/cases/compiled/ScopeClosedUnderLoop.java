// A compiled loop over a shared segment sees that another thread has closed it, and reads no freed memory.
// until: 17
// javac: --add-modules jdk.incubator.foreign
// flags: --add-modules jdk.incubator.foreign -Xbatch
import java.nio.ByteBuffer;
import java.util.concurrent.CountDownLatch;
import jdk.incubator.foreign.*;

public class ScopeClosedUnderLoop {
    // So large that freeing it unmaps it.
    static final int BYTES = 1 << 26;

    static long sum(ByteBuffer buffer, long count) {
        long sum = 0;
        for (long index = 0; index < count; index++) {
            sum += buffer.get((int) index & (BYTES - 1));
        }
        return sum;
    }

    static boolean closes(ResourceScope scope) {
        try {
            scope.close();
            return true;
        } catch (IllegalStateException inTheMiddleOfAnAccess) {
            return false;
        }
    }

    public static void main(String[] args) throws Exception {
        for (int round = 0; round < 3; round++) {
            ResourceScope scope = ResourceScope.newSharedScope();
            ByteBuffer buffer = MemorySegment.allocateNative(BYTES, scope).asByteBuffer();
            for (int call = 0; call < 20_000; call++) {
                sum(buffer, 20);
            }
            CountDownLatch started = new CountDownLatch(1);
            Thread reader = new Thread(() -> {
                try {
                    started.countDown();
                    System.out.println(sum(buffer, Long.MAX_VALUE));
                } catch (IllegalStateException expected) {
                    System.out.println("closed");
                }
            });
            reader.start();
            started.await();
            Thread.sleep(30);
            while (!closes(scope)) {
                Thread.yield();
            }
            reader.join();
        }
    }
}
