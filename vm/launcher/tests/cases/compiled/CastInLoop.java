// A test of an array's class in a loop is all that makes it safe to read a field of its element, so the read must stay.
// flags: -Xbatch
public class CastInLoop {
    static final class Node { Node next; int weight = 3; }
    static final class Bits { int first = 0x7ffffff1, second = first; }

    static int afterBranch(Object[] array, int turns) {
        int sum = 0, turn = 0;
        do {
            if (array[0] == null || !(array instanceof Node[] nodes)) return -1;
            sum += nodes[0].next.weight;
        } while (++turn < turns);
        return sum;
    }

    static int twoDeep(Object[][] array, int turns) {
        int sum = 0, turn = 0;
        do {
            if (array[0][0] == null || !(array instanceof Node[][] nodes)) return -1;
            sum += nodes[0][0].next.weight;
        } while (++turn < turns);
        return sum;
    }

    public static void main(String[] args) {
        Node node = new Node();
        node.next = node;
        long sum = 0;
        for (int i = 0; i < 20_000; i++) {
            sum += afterBranch(i % 2 == 0 ? new Node[] {node} : new Object[] {node}, 3);
            sum += twoDeep(i % 2 == 0 ? new Node[][] {{node}} : new Object[][] {{node}}, 3);
        }
        System.out.println(sum);
        System.out.println(afterBranch(new Object[] {new Bits()}, 3));
        System.out.println(twoDeep(new Object[][] {{new Bits()}}, 3));
    }
}
