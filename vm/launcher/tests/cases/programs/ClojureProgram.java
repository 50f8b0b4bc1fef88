// Clojure defines a class for every form that it evaluates, each in a loader of its own.
// jars: clojure-1.11
// packages: libclojure-java
// flags: -Xmx64m
import clojure.java.api.Clojure;

public class ClojureProgram {
    static final String PROGRAM = """
        (defprotocol Shape (area [shape]))
        (defrecord Box [width height] Shape (area [_] (* width height)))
        (println (map area [(->Box 1 2) (->Box 3/2 5)]) (nth (iterate #(*' % 1000) 1) 9))
        (let [total (ref 0)]
          (dorun (pmap (fn [n] (dosync (alter total + n))) (range 50)))
          (println "transactions" @total))
        (println "evaluated" (reduce + (for [n (range 100)] (eval `((fn [] (* ~n ~n)))))))
        (System/gc)
        (println (str (proxy [Object] [] (toString [] "a proxy"))) (.length (identity "reflection")))
        (shutdown-agents)
        """;

    public static void main(String[] args) {
        Clojure.var("clojure.core", "load-string").invoke(PROGRAM);
    }
}
