// Libraries that size objects, and tools that report a run's settings, read flags through HotSpotDiagnosticMXBean.
// flags: -Xmx64m -XX:SoftRefLRUPolicyMSPerMB=7 -XX:MaxRAMPercentage=12.5 -XX:-ResizeTLAB
import com.sun.management.*;
import java.lang.management.ManagementFactory;

public class VmOptions {
    public static void main(String[] args) {
        var bean = ManagementFactory.getPlatformMXBean(HotSpotDiagnosticMXBean.class);
        for (String name : new String[] {"MaxHeapSize", "SoftRefLRUPolicyMSPerMB", "MaxRAMPercentage", "ResizeTLAB", "UseTLAB"}) {
            VMOption option = bean.getVMOption(name);
            System.out.println(option.getName() + " = " + option.getValue() + " from " + option.getOrigin());
        }
        for (String name : new String[] {"UseCompressedOops", "UseCompressedClassPointers", "ObjectAlignmentInBytes"}) {
            System.out.println(name + " = " + bean.getVMOption(name).getValue());
        }
        System.out.println("worked out: " + bean.getVMOption("InitialHeapSize").getOrigin());
        System.out.println("all writeable: " + bean.getDiagnosticOptions().stream().allMatch(VMOption::isWriteable));
        try { bean.getVMOption("NoSuchFlag"); } catch (IllegalArgumentException e) { System.out.println(e); }
        try { bean.setVMOption("UseTLAB", "false"); } catch (IllegalArgumentException e) { System.out.println(e); }
    }
}
