// flags: -Xms96m -Xmx96m -Xmn16m
/** Young collections with 1 MB of survivors, beside so many megabytes (default 64) of old objects that never change. */
public class FullOld {
    static final int LINKS_IN_MEGABYTE = 1 << 14, WINDOW = 1 << 14, GARBAGE = 30_000_000;

    /** Of 64 bytes. */
    static final class Link {
        final Link next;
        long a, b, c, d, e, f;

        Link(Link next) { this.next = next; }
    }

    public static void main(String[] args) {
        Link[] chains = new Link[args.length > 0 ? Integer.parseInt(args[0]) : 64];
        for (int chain = 0; chain < chains.length; chain++) {
            for (int i = 0; i < LINKS_IN_MEGABYTE; i++) chains[chain] = new Link(chains[chain]);
        }
        // The pauses after this one are the ones to compare.
        System.gc();
        Link[] window = new Link[WINDOW];
        for (int i = 0; i < GARBAGE; i++) window[i % WINDOW] = new Link(null);
        long links = 0;
        for (Link chain : chains) {
            for (Link link = chain; link != null; link = link.next) links++;
        }
        System.out.println(links + " old objects");
    }
}
