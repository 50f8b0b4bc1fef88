// Java 2D draws without a display, and ImageIO round-trips the picture. Both lean on JNI's critical regions.
// flags: -Djava.awt.headless=true
import java.awt.*;
import java.awt.image.*;
import java.io.*;
import java.util.Arrays;
import javax.imageio.ImageIO;

public class HeadlessImages {
    static int[] pixels(BufferedImage image) {
        return image.getRGB(0, 0, image.getWidth(), image.getHeight(), null, 0, image.getWidth());
    }

    public static void main(String[] args) throws IOException {
        BufferedImage image = new BufferedImage(64, 64, BufferedImage.TYPE_INT_RGB);
        Graphics2D pen = image.createGraphics();
        pen.setPaint(new GradientPaint(0, 0, Color.RED, 64, 64, Color.BLUE));
        pen.fillRect(0, 0, 64, 64);
        pen.setRenderingHint(RenderingHints.KEY_ANTIALIASING, RenderingHints.VALUE_ANTIALIAS_ON);
        pen.setColor(Color.WHITE);
        pen.fillOval(12, 12, 40, 40);
        System.out.println("drawn " + Arrays.hashCode(pixels(image)));
        BufferedImage blurred = new ConvolveOp(new Kernel(3, 1, new float[] {.25f, .5f, .25f})).filter(image, null);
        System.out.println("blurred " + Arrays.hashCode(pixels(blurred)));

        for (String format : new String[] {"png", "bmp", "jpeg"}) {
            ByteArrayOutputStream file = new ByteArrayOutputStream();
            ImageIO.write(image, format, file);
            BufferedImage read = ImageIO.read(new ByteArrayInputStream(file.toByteArray()));
            System.out.println(format + ": exact " + Arrays.equals(pixels(image), pixels(read))
                    + ", white in the middle " + (new Color(read.getRGB(32, 32)).getGreen() > 240));
        }
        try { new Frame(); } catch (HeadlessException e) { System.out.println(e.getClass()); }
    }
}
