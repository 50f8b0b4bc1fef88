// Hot reflection checks the right caller, and hot questions about classes have the right answers.
import java.lang.reflect.*;
import java.util.*;

public class HotReflection {
    static final int CALLS = 20_000;

    static class Secretive implements Cloneable {
        private static int secret = 7;
        volatile long count = 3;
        boolean flag = true;
        String name = "first";

        private static int tell() {
            return secret;
        }

        Secretive copy() throws CloneNotSupportedException {
            return (Secretive) clone();
        }
    }

    static class Heir extends Secretive {
        char extra = 'x';
    }

    protected interface Marker {}

    static int inNest(Field field, Method method) throws ReflectiveOperationException {
        return field.getInt(null) + (Integer) method.invoke(null);
    }

    static String describe(Class<?> type) {
        return type.getModifiers() + " " + type.getSuperclass();
    }

    static int length(Object array) {
        try {
            return Array.getLength(array);
        } catch (IllegalArgumentException | NullPointerException e) {
            return -e.getClass().getName().length();
        }
    }

    public static void main(String[] args) throws Exception {
        Field field = Secretive.class.getDeclaredField("secret");
        Method method = Secretive.class.getDeclaredMethod("tell");
        Class<?>[] types = {Heir.class, Marker.class, Object.class, int.class, Marker[][].class, Map.Entry.class};
        Object[] things = {new long[3], new String[0], new boolean[9], "text", null};
        Set<String> answers = new LinkedHashSet<>();
        long sum = 0, refused = 0;
        for (int i = 0; i < CALLS; i++) {
            sum += inNest(field, method) + length(things[i % things.length]);
            refused += Stranger.isRefused(field, method) ? 1 : 0;
            answers.add(describe(types[i % types.length]) + ", " + describe(Heir.class));
            Secretive copy = (i < CALLS - 2 ? new Secretive() : new Heir()).copy();
            answers.add(copy.count + " " + copy.flag + " " + copy.name + (copy instanceof Heir heir ? heir.extra : '-'));
        }
        System.out.println(sum + ", refused " + refused);
        answers.forEach(System.out::println);
    }
}

class Stranger {
    static boolean isRefused(Field field, Method method) throws InvocationTargetException {
        try {
            field.getInt(null);
            return false;
        } catch (IllegalAccessException expected) {
            try {
                return method.invoke(null) == null;
            } catch (IllegalAccessException e) {
                return true;
            }
        }
    }
}
