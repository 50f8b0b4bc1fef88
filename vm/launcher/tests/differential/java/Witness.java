/** Looks at the heap from a frame of its own: the VM is told not to inline these methods. */
class Witness {
    static final Failure FAILURE = new Failure(0);
    static Object garbage;

    static long of(Node node, Object array, int index) {
        return (node.digest() * 31 + State.digestStatics()) * 31 + Digest.of(java.lang.reflect.Array.get(array, index));
    }

    static void failIf(boolean fails) {
        if (fails) throw FAILURE;
    }

    /** Under GCStressInterval, this moves what the caller's roots refer to. */
    static void allocate() {
        garbage = new byte[200];
    }
}
