// Every place that imposes a loader constraint (JVMS 5.3.4, 5.4.2, 5.4.3): when it does, and in what words it fails.
import java.io.IOException;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.util.Set;

public class ConstraintKinds {
    public static class Token { }

    // The application loader defines these.
    public interface Maker { Token make(); }
    public interface Taker { default void take(int count, Token[][] tokens) { } }
    public interface Helper { static void help(Token token) { } }
    public static class Base {
        public static Token[] tokens;
        public Token make() { return null; }
        public static void accept(Token[] tokens) { }
    }
    public static class Derived extends Base { }
    public static class Closed {
        private Token hidden() { return null; }
        Token local() { return null; }
    }
    public abstract static class Unfinished implements Maker { }
    public static class Defaulted implements Taker { }

    // A child loader defines these, and its own Token.
    public static class Implements implements Maker { public Token make() { return null; } }
    public static class Overrides extends Base { public Token make() { return null; } }
    public static class OverridesDefault implements Taker { public void take(int count, Token[][] tokens) { } }
    public static class OverridesInheritedDefault extends Defaulted { public void take(int count, Token[][] all) { } }
    public static class Finishes extends Unfinished { public Token make() { return null; } }
    public abstract static class Repeats extends Unfinished { public abstract Token make(); }
    public abstract static class StaysAbstract implements Maker { public abstract Token make(); }
    public abstract static class AbstractWithCode implements Maker { public Token make() { return null; } }
    public interface OwnMaker { Token make(); }
    public static class InheritsImplementation extends Base implements OwnMaker { }
    public interface Refines extends Maker { default Token make() { return null; } }
    public static class InheritsDefault implements Refines { }
    public static class FinishesByDefault extends Unfinished implements Refines { }
    public static class InheritsBoth extends Base implements Maker { }
    public static class KeepsDefault implements Taker { }
    public static class OverridesNothing extends Closed {
        public Token hidden() { return null; }
        Token local() { return null; }
    }
    public static class ReadsField { static { Object read = Derived.tokens; } }
    public static class CallsStatic { static { Derived.accept(null); } }
    public static class CallsVirtual { static { new Derived().make(); } }
    public static class CallsInterface { static { Maker maker = null; maker.make(); } }
    public static class CallsStaticOfInterface { static { Helper.help(null); } }
    public static class FindsField {
        static {
            try {
                MethodHandles.lookup().findStaticGetter(Base.class, "tokens", Token[].class);
            } catch (ReflectiveOperationException e) {
                throw (Error) e.getCause();
            }
        }
    }
    public static class Published {
        public static Token token;
        public static void accept(Token token) { }
    }

    static class Child extends ClassLoader {
        static final Set<String> INHERITED =
                Set.of("Maker", "Taker", "Helper", "Base", "Derived", "Closed", "Unfinished", "Defaulted");

        Child() { super("child", getSystemClassLoader()); }

        @Override protected Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
            if (!name.startsWith("ConstraintKinds$") || INHERITED.contains(name.substring(name.indexOf('$') + 1))) {
                return super.loadClass(name, resolve);
            }
            try (var in = getResourceAsStream(name + ".class")) {
                byte[] bytes = in.readAllBytes();
                return defineClass(name, bytes, 0, bytes.length);
            } catch (IOException e) {
                throw new ClassNotFoundException(name, e);
            }
        }

        Class<?> load(String name) throws Exception { return Class.forName("ConstraintKinds$" + name, true, this); }

        String attempt(String name) throws Exception {
            try {
                load(name);
                return "fine";
            } catch (ExceptionInInitializerError e) {
                return "linked";
            } catch (LinkageError e) {
                return e.toString().replace("ConstraintKinds$", "").replaceAll(" @\\p{XDigit}+", "");
            }
        }
    }

    public static void main(String[] args) throws Exception {
        new Token();
        for (String name : ("Implements Overrides OverridesDefault OverridesInheritedDefault Finishes Repeats "
                + "StaysAbstract AbstractWithCode InheritsImplementation Refines InheritsDefault FinishesByDefault "
                + "InheritsBoth KeepsDefault OverridesNothing ReadsField CallsStatic CallsVirtual CallsInterface "
                + "CallsStaticOfInterface FindsField").split(" ")) {
            Child early = new Child(), late = new Child();
            early.load("Token");
            System.out.println(name + ": " + early.attempt(name));
            System.out.println("  before Token: " + late.attempt(name) + ", then " + late.attempt("Token"));
        }

        // A public lookup binds no loader, so two may each have their own Token.
        for (Child child : new Child[] {new Child(), new Child()}) {
            Class<?> token = child.load("Token"), published = child.load("Published");
            MethodHandles.publicLookup().findStatic(published, "accept", MethodType.methodType(void.class, token));
            MethodHandles.publicLookup().findStaticGetter(published, "token", token);
            System.out.println("found publicly");
        }
    }
}
