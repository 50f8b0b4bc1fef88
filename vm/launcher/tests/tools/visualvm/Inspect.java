import java.io.File;
import org.graalvm.visualvm.lib.jfluid.heap.*;

/** Prints what VisualVM's library finds in a dump of Hoard. */
public class Inspect {
    public static void main(String[] arguments) throws Exception {
        Heap heap = HeapFactory.createHeap(new File(arguments[0]));
        System.out.println("items " + heap.getJavaClassByName("Hoard$Item").getInstancesCount());
        System.out.println("junk " + heap.getJavaClassByName("Hoard$Junk").getInstancesCount());
        System.out.println("instances " + heap.getSummary().getTotalLiveInstances());
        System.out.println("vm " + heap.getSystemProperties().getProperty("java.vm.specification.version"));

        Instance last = (Instance) heap.getJavaClassByName("Hoard").getValueOfStaticField("items");
        System.out.println("last " + last.getValueOfField("serial") + " " + last.getValueOfField("real"));
        System.out.println("retains " + last.getRetainedSize() / last.getSize());

        Instance local = heap.getJavaClassByName("Hoard$Local").getInstances().get(0);
        JavaFrameGCRoot root = (JavaFrameGCRoot) heap.getGCRoots(local).iterator().next();
        StackTraceElement frame = root.getThreadGCRoot().getStackTrace()[root.getFrameNumber()];
        System.out.println("local in " + frame.getClassName() + "." + frame.getMethodName());
    }
}
