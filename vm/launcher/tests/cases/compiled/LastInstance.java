// Code that has read an object's class before a collection, and uses it after, keeps the class alive in between.
// flags: -Xbatch
public class LastInstance {
    public static class Plugin {}

    static Object pending;
    static int collections;

    static Object load() throws Exception {
        byte[] bytes = LastInstance.class.getResourceAsStream("LastInstance$Plugin.class").readAllBytes();
        return new ClassLoader(null) {
            Class<?> define() { return defineClass(null, bytes, 0, bytes.length); }
        }.define().getConstructor().newInstance();
    }

    static void collect() {
        for (; collections > 0; collections--) System.gc();
    }

    static Object take() {
        Object taken = pending;
        pending = null;
        return taken;
    }

    static String nameOfInstance(Runnable pause) {
        Object object = take();
        if (object.getClass().isArray()) return "an array";
        pause.run();
        return object.getClass().getName();
    }

    static boolean isSubclass(Runnable pause) {
        Class<?> type = (Class<?>) take();
        if (type.isArray()) return false;
        pause.run();
        return Object.class.isAssignableFrom(type) && !type.isInterface();
    }

    public static void main(String[] args) throws Exception {
        // Too many classes for the call to be inlined.
        Runnable[] pauses = {() -> collect(), () -> collect(), () -> collect(), () -> collect()};
        Object[] samples = {"", 1, 2L, 3.0};
        collections = 1;
        for (int i = 0; i < 20_000; i++) {
            pending = samples[i % 4];
            nameOfInstance(pauses[i % 4]);
            pending = samples[i % 4].getClass();
            isSubclass(pauses[i % 4]);
        }
        for (int round = 0; round < 3; round++) {
            pending = load();
            collections = 3;
            System.out.println(nameOfInstance(pauses[0]));
            pending = load().getClass();
            collections = 3;
            System.out.println(isSubclass(pauses[0]));
        }
    }
}
