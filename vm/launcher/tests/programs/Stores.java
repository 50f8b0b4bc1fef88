import java.lang.invoke.*;

/** Stores objects into old ones, far from each other, in one of several ways. With a second argument the last is old too. */
public class Stores {
    Object field;
    static final VarHandle ELEMENT = MethodHandles.arrayElementVarHandle(Object[].class);

    static void store(String way, Stores holder, Object[] array, Object[] young) {
        switch (way) {
            case "field" -> holder.field = young;
            case "element" -> array[500] = young;
            case "copy" -> System.arraycopy(young, 0, array, 500, 1);
            default -> ELEMENT.setVolatile(array, 500, young);
        }
    }

    /** From JDK 21 the library's cleaner stores a reference as it begins to wait, which must not follow a pause. */
    static void awaitCleaner() {
        Thread[] threads = new Thread[32];
        int count = Thread.currentThread().getThreadGroup().getParent().enumerate(threads);
        for (int i = 0; i < count; i++) {
            while (threads[i].getName().equals("Common-Cleaner") && threads[i].getState() == Thread.State.RUNNABLE) {
                Thread.yield();
            }
        }
    }

    public static void main(String[] args) {
        awaitCleaner();
        String way = args[0].intern();
        Object[][] arrays = new Object[2][];
        Stores[] holders = new Stores[2];
        for (int i = 0; i < 2; i++) {
            arrays[i] = new Object[1000];
            holders[i] = new Stores();
        }
        for (int i = 0; i < 5000; i++) store(way, holders[0], arrays[0], new Object[] {null});
        System.gc();
        store(way, holders[1], arrays[1], args.length > 1 ? arrays[0] : new Object[] {new Object()});
        System.gc();
        System.out.println(holders.length + arrays.length);
    }
}
