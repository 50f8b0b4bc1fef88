import com.sun.management.HotSpotDiagnosticMXBean;
import com.sun.tools.attach.VirtualMachine;
import java.lang.management.*;
import java.util.*;
import java.util.concurrent.*;
import javax.management.*;
import javax.management.remote.*;

/** Attaches to a process as jconsole and VisualVM do, reads every attribute of every bean, and reports what they show. */
public class Console {
    public static void main(String[] arguments) throws Exception {
        VirtualMachine vm = VirtualMachine.attach(arguments[0]);
        System.out.println("command: " + vm.getAgentProperties().getProperty("sun.java.command"));
        System.out.println("release: " + vm.getSystemProperties().getProperty("java.specification.version"));
        System.out.println("listed: " + VirtualMachine.list().stream().anyMatch(it -> it.id().equals(vm.id())));
        String address = vm.startLocalManagementAgent();
        System.out.println("one agent: " + address.equals(vm.startLocalManagementAgent()));
        try (JMXConnector connector = JMXConnectorFactory.connect(new JMXServiceURL(address))) {
            MBeanServerConnection server = connector.getMBeanServerConnection();
            for (ObjectName bean : new TreeSet<>(server.queryNames(null, null))) readWhole(server, bean);
            showMemory(server);
            showThreads(server);
            showDiagnostics(server);
        }
    }

    static void readWhole(MBeanServerConnection server, ObjectName bean) throws Exception {
        System.out.println("bean: " + bean);
        for (MBeanAttributeInfo attribute : server.getMBeanInfo(bean).getAttributes()) {
            try {
                server.getAttribute(bean, attribute.getName());
            } catch (RuntimeMBeanException e) {
                // HotSpot refuses these too.
                boolean isOptional = attribute.getName().matches(".*UsageThreshold.*|BootClassPath");
                if (!isOptional || !(e.getCause() instanceof UnsupportedOperationException)) throw e;
            }
        }
    }

    static void showMemory(MBeanServerConnection server) throws Exception {
        var collectors = ManagementFactory.getPlatformMXBeans(server, GarbageCollectorMXBean.class);
        var notices = new LinkedBlockingQueue<Notification>();
        for (var collector : collectors) {
            server.addNotificationListener(collector.getObjectName(), (notice, back) -> notices.add(notice), null, null);
        }
        ManagementFactory.getPlatformMXBean(server, MemoryMXBean.class).gc();
        System.out.println("notified: " + notices.poll(60, TimeUnit.SECONDS).getType());
        System.out.println("collections: " + collectors.stream().mapToLong(it -> it.getCollectionCount()).sum());
        for (var pool : ManagementFactory.getPlatformMXBeans(server, MemoryPoolMXBean.class)) {
            if (pool.getType() != MemoryType.HEAP) continue;
            System.out.println("pool: " + pool.getName() + " " + (pool.getCollectionUsage().getUsed() >> 10) + "K");
        }
        System.out.println("classes: " + ManagementFactory.getPlatformMXBean(server, ClassLoadingMXBean.class).getLoadedClassCount());
    }

    static void showThreads(MBeanServerConnection server) throws Exception {
        ThreadMXBean threads = ManagementFactory.getPlatformMXBean(server, ThreadMXBean.class);
        for (ThreadInfo info : threads.dumpAllThreads(true, true)) System.out.println("thread: " + info.getThreadName());
        System.out.println("deadlocked: " + Arrays.stream(threads.getThreadInfo(threads.findDeadlockedThreads()))
            .map(ThreadInfo::getThreadName).sorted().toList());
    }

    static void showDiagnostics(MBeanServerConnection server) throws Exception {
        var diagnostics = ManagementFactory.getPlatformMXBean(server, HotSpotDiagnosticMXBean.class);
        diagnostics.setVMOption("HeapDumpPath", "elsewhere");
        diagnostics.setVMOption("HeapDumpOnOutOfMemoryError", "true");
        diagnostics.setVMOption("MaxHeapFreeRatio", "99");
        for (var option : diagnostics.getDiagnosticOptions()) {
            System.out.println("option: " + option.getName() + "=" + option.getValue() + " " + option.getOrigin());
        }
        var commands = new ObjectName("com.sun.management:type=DiagnosticCommand");
        for (var operation : server.getMBeanInfo(commands).getOperations()) System.out.println("operation: " + operation.getName());
        String[] signature = {String[].class.getName()};
        System.out.println(server.invoke(commands, "threadPrint", new Object[] {new String[] {"-l"}}, signature));
    }
}
