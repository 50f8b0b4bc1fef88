// flags: -Xms112m -Xmx112m
// min heap on HotSpot 17 Serial: about 42 MB
// jars: batik-all xml-apis-ext xmlgraphics-commons
// packages: libbatik-java
import java.awt.image.BufferedImage;
import java.io.StringReader;
import java.util.*;
import javax.xml.parsers.SAXParserFactory;
import org.apache.batik.transcoder.*;
import org.apache.batik.transcoder.image.ImageTranscoder;

/**
 * Renders an atlas of SVG maps with Batik: style sheets, gradients, curves, symbols, a clip and a filter. The maps have
 * no text, so no font is needed. Edges may be smoothed differently by another JDK, so the result has only the pixels in
 * the middle of the beacons, which are of one colour, and the mean colour of the atlas.
 */
public class BatikMaps {
    static final int MAPS = 2, SIZE = 640, BLOCK = 32, ROADS = 180, TREES = 400, BEACONS = 8, STYLES = 12;
    static final String DEFINITIONS = """
        <defs>
          <linearGradient id="land" x2="1" y2="1">
            <stop offset="0" stop-color="#efe6c8"/><stop offset="1" stop-color="#9cc48a"/>
          </linearGradient>
          <radialGradient id="water">
            <stop offset="0" stop-color="#1d4f91"/><stop offset="1" stop-color="#8fc7ee"/>
          </radialGradient>
          <g id="tree"><path d="M-1 0h2v5h-2z" fill="#654"/><circle r="3.5" fill="currentColor"/></g>
          <clipPath id="frame"><rect x="8" y="8" width="624" height="624" rx="40"/></clipPath>
          <filter id="haze"><feGaussianBlur stdDeviation="3"/></filter>
        </defs>""";

    /** One map. Its transcoder holds on to the tree of shapes, as a viewer would. */
    static class Sheet extends ImageTranscoder {
        BufferedImage image;

        @Override public BufferedImage createImage(int width, int height) {
            return new BufferedImage(width, height, BufferedImage.TYPE_INT_ARGB);
        }

        @Override public void writeImage(BufferedImage rendered, TranscoderOutput unused) { image = rendered; }
    }

    static String colour(Random random) { return String.format("#%06x", random.nextInt(1 << 24)); }

    static String point(Random random, int bound) { return " " + random.nextInt(bound) + " " + random.nextInt(bound); }

    static int beaconAt(int beacon) { return (2 * beacon + 1) * SIZE / (2 * BEACONS); }

    static String map(Random random) {
        StringBuilder svg = new StringBuilder("<svg xmlns='http://www.w3.org/2000/svg'");
        svg.append(" xmlns:xlink='http://www.w3.org/1999/xlink' width='" + SIZE + "' height='" + SIZE + "'><style>");
        for (int s = 0; s < STYLES; s++)
            svg.append(".s" + s + " { fill: " + colour(random) + " } .block > .s" + s + " { stroke: #333 }");
        svg.append(".road { fill: none; stroke-linecap: round; stroke-opacity: 0.7 }</style>" + DEFINITIONS);
        svg.append("<g clip-path='url(#frame)'><rect width='100%' height='100%' fill='url(#land)'/>");
        for (int y = 0; y < SIZE; y += BLOCK) {
            for (int x = 0; x < SIZE; x += BLOCK) {
                svg.append("<g class='block' stroke-width='0.5' transform='translate(" + x + " " + y + ")'>");
                for (int houses = 2 + random.nextInt(6); houses > 0; houses--)
                    svg.append("<path class='s" + random.nextInt(STYLES) + "' d='M" + point(random, BLOCK - 8)
                               + "l4 -3 4 3v" + (3 + random.nextInt(5)) + "h-8z'/>");
                svg.append("</g>");
            }
        }
        svg.append("<ellipse rx='90' ry='50' fill='url(#water)' filter='url(#haze)' transform='translate("
                   + point(random, SIZE) + ")'/>");
        for (int r = 0; r < ROADS; r++)
            svg.append("<path class='road' stroke='" + colour(random) + (r % 3 == 0 ? "' stroke-dasharray='9 5" : "")
                       + "' d='M" + point(random, SIZE) + "Q" + point(random, SIZE) + point(random, SIZE) + "'/>");
        for (int t = 0; t < TREES; t++)
            svg.append("<use xlink:href='#tree' color='rgb(30," + (90 + random.nextInt(120)) + ",50)'"
                       + " transform='translate(" + point(random, SIZE) + ")'/>");
        for (int b = 0; b < BEACONS; b++)
            svg.append("<circle class='s" + random.nextInt(STYLES) + "' r='9' cx='" + beaconAt(b) + "' cy='50%'/>");
        return svg.append("</g></svg>").toString();
    }

    static String iterate() throws TranscoderException {
        Random random = new Random(41);
        List<Sheet> atlas = new ArrayList<>();
        for (int m = 0; m < MAPS; m++) {
            Sheet sheet = new Sheet();
            sheet.transcode(new TranscoderInput(new StringReader(map(random))), null);
            atlas.add(sheet);
        }
        long checksum = 0;
        long[] sums = new long[3];
        for (Sheet sheet : atlas) {
            for (int b = 0; b < BEACONS; b++) checksum = checksum * 31 + sheet.image.getRGB(beaconAt(b), SIZE / 2);
            for (int pixel : sheet.image.getRGB(0, 0, SIZE, SIZE, null, 0, SIZE))
                for (int channel = 0; channel < 3; channel++) sums[channel] += pixel >> 16 - 8 * channel & 255;
        }
        Arrays.setAll(sums, channel -> Math.round((double) sums[channel] / (MAPS * SIZE * SIZE)));
        return "maps " + MAPS + ", mean colour " + Arrays.toString(sums) + ", checksum " + Long.toHexString(checksum);
    }

    public static void main(String[] args) throws Exception {
        int iterations = args.length > 0 ? Integer.parseInt(args[0]) : 1;
        System.setProperty("java.awt.headless", "true");
        // Else Batik would parse with Xerces on machines that have it.
        System.setProperty(SAXParserFactory.class.getName(),
                           SAXParserFactory.newDefaultInstance().getClass().getName());
        String first = null;
        for (int i = 1; i <= iterations; i++) {
            long start = System.nanoTime();
            String result = iterate();
            System.err.println("iteration " + i + " " + (System.nanoTime() - start) / 1_000_000 + " ms");
            if (first == null) first = result;
            if (!first.equals(result)) throw new AssertionError(result + " differs from " + first);
        }
        System.out.println(first);
    }
}
