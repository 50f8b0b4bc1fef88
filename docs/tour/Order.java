/** Shows what does and what does not initialise a class. */
public class Order {
    static class Parent {
        static int inherited = say("Parent is initialised");
    }

    static class Child extends Parent {
        static final int CONSTANT = 1;
        static int own = say("Child is initialised");
    }

    static class Grandchild extends Child {
        static int own = say("Grandchild is initialised");
    }

    static int say(String text) {
        System.out.println(text);
        return 0;
    }

    public static void main(String[] args) {
        say("-- a constant, an array and a class literal");
        Object[] none = {Child.CONSTANT, new Child[1], Child.class};
        say("-- a field that Child inherits");
        int inherited = Child.inherited;
        say("-- a new Grandchild");
        new Grandchild();
    }
}
