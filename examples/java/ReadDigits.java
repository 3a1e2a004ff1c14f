import com.sun.jna.Library;
import com.sun.jna.Memory;
import com.sun.jna.Native;
import com.sun.jna.Pointer;
import com.sun.jna.Structure;
import com.sun.jna.ptr.PointerByReference;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;

/** Reads handwritten digits with the model of examples/digits, through JNA. */
public class ReadDigits {
  static final int SIDE = 8, DIGITS = 10;

  /** The part of pir.h that this program uses. */
  public interface Pir extends Library {
    int FLOAT32 = 12, MAX_RANK = 32;

    Pointer pir_load(String path, Pointer options, PointerByReference model);

    Pointer pir_run(Pointer model, Tensor inputs, long count, Tensor outputs, long outputCount);

    void pir_model_free(Pointer model);

    String pir_error_message(Pointer error);

    void pir_error_free(Pointer error);
  }

  @Structure.FieldOrder({"data", "bytes", "dtype", "rank", "shape"})
  public static class Tensor extends Structure {
    public Pointer data;
    public long bytes;
    public int dtype = Pir.FLOAT32;
    public int rank;
    public long[] shape;

    /** With a buffer that Java owns. */
    public Tensor(long... sizes) {
      bytes = Arrays.stream(sizes).reduce(Float.BYTES, Math::multiplyExact);
      data = new Memory(bytes);
      rank = sizes.length;
      shape = Arrays.copyOf(sizes, Pir.MAX_RANK);
    }
  }

  static final Pir PIR = Native.load("pir", Pir.class);

  static void check(Pointer error) {
    if (error != null) {
      String message = PIR.pir_error_message(error);
      PIR.pir_error_free(error);
      throw new IllegalStateException(message);
    }
  }

  /** Each row has a digit, and then its pixels from 0 to 16. */
  static int[][] readRows(String path) throws IOException {
    return Files.readAllLines(Path.of(path)).stream()
        .filter(line -> !line.startsWith("#"))
        .map(line -> Arrays.stream(line.split(",")).mapToInt(Integer::parseInt).toArray())
        .toArray(int[][]::new);
  }

  public static void main(String[] arguments) throws IOException {
    if (arguments.length != 2) {
      System.err.println("expected MODEL.pirx DIGITS.csv");
      System.exit(1);
    }
    int[][] rows = readRows(arguments[1]);
    Tensor images = new Tensor(rows.length, 1, SIDE, SIDE);
    Tensor probabilities = new Tensor(rows.length, DIGITS);
    long offset = 0;
    for (int[] row : rows) {
      for (int pixel = 1; pixel <= SIDE * SIDE; pixel++, offset += Float.BYTES) {
        images.data.setFloat(offset, row[pixel] / 16f);
      }
    }

    PointerByReference model = new PointerByReference();
    check(PIR.pir_load(arguments[0], null, model));
    try {
      check(PIR.pir_run(model.getValue(), images, 1, probabilities, 1));
    } finally {
      PIR.pir_model_free(model.getValue());
    }

    int right = 0;
    for (int i = 0; i < rows.length; i++) {
      float[] row = probabilities.data.getFloatArray((long) i * DIGITS * Float.BYTES, DIGITS);
      int best = 0;
      for (int digit = 1; digit < DIGITS; digit++) {
        best = row[digit] > row[best] ? digit : best;
      }
      right += best == rows[i][0] ? 1 : 0;
    }
    System.out.println(right + " of " + rows.length + " held-out digits are right");
  }
}
