// Jython compiles modules to classes, subclasses Java's at run time, and recovers from StackOverflowError.
// jars: jython
// packages: jython
// flags: -Xmx128m -Dpython.home=/usr/share/jython -Dpython.cachedir.skip=true -Dpython.import.site=false
import org.python.util.PythonInterpreter;

public class JythonProgram {
    static final String PROGRAM = """
        import re, weakref
        from java.lang import System
        from java.util import Comparator, TreeMap

        class Backwards(Comparator):
            def compare(self, left, right): return cmp(right, left)

        lengths = TreeMap(Backwards())
        for word in re.findall('[a-z]+', 'the quick brown fox'): lengths[word] = len(word)
        print list(lengths.keySet()), sum(2 ** n for n in range(80))

        def forever(): forever()
        try: forever()
        except RuntimeError: print 'too deep'

        class Thing(object): pass
        thing = weakref.ref(Thing())
        System.gc()
        print thing()
        """;

    public static void main(String[] args) {
        try (PythonInterpreter python = new PythonInterpreter()) {
            python.exec(PROGRAM);
        }
    }
}
