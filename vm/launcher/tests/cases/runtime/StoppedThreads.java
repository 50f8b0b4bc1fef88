// Thread.stop, suspend and resume, wherever they need not break into another thread.
// until: 17
@SuppressWarnings({"deprecation", "removal"})
public class StoppedThreads {
    public static void main(String[] args) throws InterruptedException {
        Thread quitter = new Thread(() -> {
            try {
                Thread.currentThread().stop();
                System.out.println("went on");
            } catch (ThreadDeath death) {
                System.out.println("caught " + death);
                throw death;
            }
        });
        quitter.start();
        quitter.join();
        quitter.suspend();
        quitter.resume();
        quitter.stop();
        System.out.println(quitter.getState());

        Thread stillborn = new Thread(() -> System.out.println("ran"));
        stillborn.stop();
        stillborn.start();
        stillborn.join();
        System.out.println(stillborn.getState());
        Thread.currentThread().resume();
    }
}
