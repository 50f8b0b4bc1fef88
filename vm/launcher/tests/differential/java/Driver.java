/** The methods of one seed. */
interface Generated {
    int methods();

    long call(int method);
}

/** Calls every method of a seed in each round, and prints a digest. Given a method's name too, shows each call of it. */
public class Driver {
    static String seed;
    static Generated generated;

    static final int ROUNDS = 4, BATCHES = 3, CALLS_IN_BATCH = 12;

    public static void main(String[] args) throws ReflectiveOperationException {
        seed = args[0];
        generated = (Generated) Inputs.load("Seed" + seed);
        for (int round = 0; round < ROUNDS; round++) {
            Inputs.beginRound(round);
            State.reset();
            // The pools become old, so that a store into them needs its barrier.
            System.gc();
            for (int method = 0; method < generated.methods(); method++) {
                if (args.length == 1 || args[1].equals("m" + method)) run(method, args.length > 1);
            }
        }
    }

    /** Starts from a state that depends only on the method and the round, so one wrong method spoils no other. */
    static void run(int method, boolean verbose) {
        Inputs.seed(method);
        Digest.total = 0;
        int threw = 0;
        for (int batch = 0; batch < BATCHES; batch++) {
            State.reset();
            for (Node node : Inputs.nodes) node.reset();
            for (int call = 0; call < CALLS_IN_BATCH; call++) {
                try {
                    long result = generated.call(method);
                    Digest.add(result);
                    if (verbose) System.out.println("  returned " + result);
                } catch (RuntimeException e) {
                    threw++;
                    Digest.add(Digest.ofThrown(e));
                    if (verbose) e.printStackTrace(System.out);
                }
                if (verbose) System.out.println("  so far " + Digest.total + ", state " + digestState());
            }
            Digest.add(digestState());
        }
        System.out.println(seed + " m" + method + " round=" + Inputs.round
                + " returned=" + (BATCHES * CALLS_IN_BATCH - threw) + " threw=" + threw + " digest=" + Long.toHexString(Digest.total));
    }

    static long digestState() {
        long h = State.digest() + Digest.of(Thread.holdsLock(generated.getClass()));
        for (Node node : Inputs.nodes) h = h * 31 + node.digest() + Digest.of(Thread.holdsLock(node));
        return h;
    }
}
