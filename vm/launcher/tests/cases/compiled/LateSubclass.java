// A class that is loaded while hot code runs overrides a method that had one implementation, with effect at once.
import java.util.concurrent.CountDownLatch;

public class LateSubclass {
    static final int WARM = 100_000, AFTER = 1000;

    static class Base { int value() { return 1; } }
    static class Derived extends Base { @Override int value() { return 1000; } }

    interface Service { int value(); }
    static class First implements Service { public int value() { return 1; } }
    static class Second implements Service { public int value() { return 1000; } }

    interface Defaulted { default int value() { return 1; } }
    interface Redefaulted extends Defaulted { @Override default int value() { return 1000; } }
    static class Plain implements Defaulted { }
    static class Fancy extends Plain implements Redefaulted { }

    abstract static class Abstract { abstract int value(); }
    static class Only extends Abstract { int value() { return 1; } }
    static class Sibling extends Abstract { int value() { return 1000; } }

    static class Leaf { }
    static class BelowLeaf extends Leaf { }

    static class Gate { boolean isOpen() { return false; } }
    static class OpenGate extends Gate { @Override boolean isOpen() { return true; } }

    static volatile Gate gate = new Gate();
    static Abstract current = make("Only");

    /** By name, or the verifier would load the class early. */
    @SuppressWarnings("unchecked")
    static <T> T make(String name) {
        try {
            return (T) Class.forName("LateSubclass$" + name).getDeclaredConstructor().newInstance();
        } catch (ReflectiveOperationException e) {
            throw new AssertionError(e);
        }
    }

    /** The call that loads the class is made on every turn, so a compiler cannot leave it out as cold. */
    static <T> T replaceAt(int turn, T old, String name) {
        return turn == WARM ? make(name) : old;
    }

    static long subclass(Base base) {
        long sum = 0;
        for (int i = 0; i < WARM + AFTER; i++) {
            base = replaceAt(i, base, "Derived");
            sum += base.value();
        }
        return sum;
    }

    static long implementation(Service service) {
        long sum = 0;
        for (int i = 0; i < WARM + AFTER; i++) {
            service = replaceAt(i, service, "Second");
            sum += service.value();
        }
        return sum;
    }

    static long defaultMethod(Plain plain) {
        long sum = 0;
        for (int i = 0; i < WARM + AFTER; i++) {
            plain = replaceAt(i, plain, "Fancy");
            sum += plain.value();
        }
        return sum;
    }

    /** The class is loaded under many frames of the method, and each makes the call when it is returned to. */
    static long underFrames(int depth, boolean load) {
        if (depth == 0 && load) current = make("Sibling");
        return (depth == 0 ? 0 : underFrames(depth - 1, load)) + current.value();
    }

    static long typeTests(Object object, Leaf[] leaves) {
        long sum = 0;
        for (int i = 0; i < WARM + AFTER; i++) {
            object = replaceAt(i, object, "BelowLeaf");
            if (object instanceof Leaf) sum++;
            leaves[0] = (Leaf) object;
            if (leaves[0].getClass() != Leaf.class) sum += 1000;
        }
        return sum;
    }

    static void anotherThreadLoads() throws InterruptedException {
        CountDownLatch hot = new CountDownLatch(1);
        Thread spinner = new Thread(() -> {
            for (long turns = 0; !gate.isOpen(); turns++) {
                if (turns == WARM) hot.countDown();
            }
        });
        spinner.setDaemon(true);
        spinner.start();
        hot.await();
        Thread.sleep(100);
        gate = make("OpenGate");
        spinner.join(20_000);
        System.out.println("the spinner saw the override " + !spinner.isAlive());
    }

    public static void main(String[] args) throws InterruptedException {
        System.out.println("subclass " + subclass(new Base()));
        System.out.println("implementation " + implementation(new First()));
        System.out.println("default method " + defaultMethod(new Plain()));
        long warm = 0;
        for (int i = 0; i < 5000; i++) warm += underFrames(9, false);
        System.out.println("under frames " + warm + " " + underFrames(9, true));
        System.out.println("type tests " + typeTests(new Leaf(), new Leaf[1]));
        anotherThreadLoads();
    }
}
