// The classes whose methods generated code calls.

interface Shape {
    int area(int scale);

    default int scaled(int scale) { return area(scale) * 3 + 1; }

    /** More arguments than there are registers, each with a weight of its own. */
    default long mix(int a, double b, long c, byte d, Object e, float f, char g, int h, long i) {
        return a + 3 * Digest.of(b) + 5 * c + 7 * d + 11 * Digest.of(e) + 13 * Digest.of(f) + 17 * g + 19 * h + 23 * i;
    }
}

interface Marked { }

class Failure extends RuntimeException {
    Failure(int code) { super(Integer.toString(code)); }
}

class Node extends Fields implements Shape, Cloneable {
    Node() { }

    Node(int value, Node like) {
        intField = value;
        shareReferences(like);
    }

    // Patterns are here, not in generated code, because javac 17 crashes on some expressions that nest them.
    static boolean isAbove(Object value, int limit) { return value instanceof Node node && node.intField > limit; }

    static Node orElse(Object value, Node other) { return value instanceof Node node ? node : other; }

    /** Every subclass overrides this. */
    int step(int x) { return x + intField; }

    /** Only the classes that are loaded late override this. */
    int inherited(int x) { return x ^ shortField; }

    final int fixed(int x) { return x * byteField; }

    synchronized int locked(int x) { return intField += x; }

    Node next() { return nodeField; }

    Node copy() {
        try {
            return (Node) clone();
        } catch (CloneNotSupportedException e) {
            throw new AssertionError(e);
        }
    }

    double blend(float a, double b, int c, double d, float e, Node f, double g, double h, float i, double j, float k) {
        return a + 2 * b + 3 * c + 5 * d + 7 * e + f.doubleField + 11 * g + 13 * h + 17 * i + 19 * j + 23 * k;
    }

    @Override public int area(int scale) { return scale * charField; }
    @Override public String toString() { return Integer.toString(intField); }
}

class Twig extends Node implements Marked {
    Twig() { }
    Twig(int value, Node like) { super(value, like); }

    @Override int step(int x) { return State.intStatic += x; }
    @Override public int area(int scale) { return intField++ - scale; }
}

class LateNode extends Node {
    @Override int step(int x) { return 1000 / (x & 15); }
    @Override int inherited(int x) { return intField = x + 1; }
    @Override Node next() { return new Twig(intField, this); }
    @Override public int scaled(int scale) { return -scale; }
}

class LateTwig extends Twig {
    @Override int step(int x) { return super.step(x) + intsField[x & 15]++; }
    @Override int inherited(int x) { return super.inherited(x) + 1; }

    @Override
    public long mix(int a, double b, long c, byte d, Object e, float f, char g, int h, long i) {
        objectField = e;
        return super.mix(h, f, i, d, this, (float) b, g, a, c);
    }
}

// Deeper than a table of superclasses is likely to be.
class Deep1 extends Node { }
class Deep2 extends Deep1 { }
class Deep3 extends Deep2 implements Marked { }
class Deep4 extends Deep3 { }
class Deep5 extends Deep4 { }
class Deep6 extends Deep5 { }
class Deep7 extends Deep6 { }
class Deep8 extends Deep7 { }

class DeepNode extends Deep8 {
    @Override int step(int x) { return (State.nodeStatic = new Node(x, this)).intField - 1; }

    @Override
    public int area(int scale) {
        if ((scale & 15) == 5) throw new Failure(scale);
        return scale >> 1;
    }
}

class Square implements Shape {
    @Override public int area(int scale) { return scale * scale; }
}
