// Lucene works out the sizes of objects from the VM's flags and from the offsets of fields.
// jars: lucene-core-8*
// packages: liblucene8-java
// flags: -Xmx64m
import org.apache.lucene.util.RamUsageEstimator;

public class LuceneSizes {
    public static void main(String[] args) {
        System.out.println("reference " + RamUsageEstimator.NUM_BYTES_OBJECT_REF);
        System.out.println("header " + RamUsageEstimator.NUM_BYTES_OBJECT_HEADER);
        System.out.println("HashMap " + RamUsageEstimator.shallowSizeOfInstance(java.util.HashMap.class));
    }
}
