import org.HdrHistogram.Histogram;
import org.HdrHistogram.HistogramLogReader;

/** Prints how many values an interval log holds, and the greatest. */
public class ReadPauses {
    public static void main(String[] args) throws Exception {
        HistogramLogReader reader = new HistogramLogReader(args[0]);
        Histogram all = new Histogram(3);
        for (Object interval; (interval = reader.nextIntervalHistogram()) != null; ) {
            all.add((Histogram) interval);
        }
        System.out.print(all.getTotalCount() + " " + all.getMaxValue());
    }
}
