/* Reads one line of text with a recogniser of PaddleOCR, such as PP-OCRv4's.
 *
 *   read_line MODEL.pirx CHARACTERS.txt IMAGE.ppm
 */
#define _POSIX_C_SOURCE 200809L

#include <pir.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { CHANNELS = 3, HEIGHT = 48, LEAST_WIDTH = 320, LARGEST_SIDE = 16384 };

typedef struct {
  int width, height;
  unsigned char *pixels; /* rows of red, green and blue */
} Image;

static void fail(const char *subject, const char *problem) {
  fprintf(stderr, "read_line: %s%s\n", subject, problem);
  exit(1);
}

static void check(PirError *error) {
  if (error)
    fail("", pir_error_message(error));
}

static void *zeros(size_t count, size_t bytes_each) {
  void *memory = calloc(count, bytes_each);
  if (!memory)
    fail("", "out of memory");
  return memory;
}

static FILE *open_file(const char *path) {
  FILE *file = fopen(path, "rb");
  if (!file)
    fail(path, " cannot be opened");
  return file;
}

/* The next number of a PPM's header, which may have comments, or 0. */
static int read_number(FILE *file) {
  int number = 0;
  while (fscanf(file, "%6d", &number) == 0 && fgetc(file) == '#' && fscanf(file, "%*[^\n]") != EOF)
    continue;
  return number <= LARGEST_SIDE ? number : 0;
}

static Image read_image(const char *path) {
  FILE *file = open_file(path);
  Image image = {0};
  if (fgetc(file) != 'P' || fgetc(file) != '6' || (image.width = read_number(file)) <= 0 ||
      (image.height = read_number(file)) <= 0 || read_number(file) != 255 || fgetc(file) == EOF)
    fail(path, " is not a binary PPM image of 8 bits, with sides of up to 16384 pixels");
  size_t count = (size_t)image.width * image.height;
  image.pixels = zeros(count, CHANNELS);
  if (fread(image.pixels, CHANNELS, count, file) != count)
    fail(path, " is cut short");
  fclose(file);
  return image;
}

/* Interpolates between the four pixels around a point. */
static float sample(Image image, float x, float y, int channel) {
  int left = x = x < 0 ? 0 : x, right = left + (left + 1 < image.width);
  int top = y = y < 0 ? 0 : y, bottom = top + (top + 1 < image.height);
  float rows[2];
  for (int i = 0; i < 2; ++i) {
    const unsigned char *row = image.pixels + (i ? bottom : top) * image.width * CHANNELS + channel;
    rows[i] = row[left * CHANNELS] + (x - left) * (row[right * CHANNELS] - row[left * CHANNELS]);
  }
  return rows[0] + (y - top) * (rows[1] - rows[0]);
}

/* As the model was trained: 48 rows, planes of blue, green and red from -1 to 1, and padding. */
static PirTensor prepare(Image image) {
  size_t used = (image.width * HEIGHT + image.height - 1) / image.height;
  size_t width = used > LEAST_WIDTH ? used : LEAST_WIDTH, count = CHANNELS * HEIGHT * width;
  float *planes = zeros(count, sizeof(float));
  for (int plane = 0; plane < CHANNELS; ++plane)
    for (int row = 0; row < HEIGHT; ++row)
      for (size_t column = 0; column < used; ++column) {
        float x = (column + 0.5f) * image.width / used - 0.5f;
        float y = (row + 0.5f) * image.height / HEIGHT - 0.5f;
        float shade = sample(image, x, y, CHANNELS - 1 - plane);
        planes[(plane * HEIGHT + row) * width + column] = shade / 127.5f - 1;
      }
  return (PirTensor){planes, count * sizeof(float), PIR_FLOAT32, 4, {1, CHANNELS, HEIGHT, width}};
}

/* The text of each class. The first is for "no character", and the last for a space. */
static char **read_classes(const char *path, int64_t count) {
  FILE *file = open_file(path);
  char **classes = zeros(count, sizeof *classes);
  for (int64_t i = 1; i < count - 1; ++i) {
    if (getline(&classes[i], &(size_t){0}, file) < 0)
      fail(path, " has fewer characters than the model");
    classes[i][1 + strcspn(classes[i] + 1, " \r\n")] = 0; /* a space may be the character itself */
  }
  if (fscanf(file, " %c", &(char){0}) != EOF)
    fail(path, " has more characters than the model");
  fclose(file);
  return classes;
}

/* Takes the likeliest class at each step along the line. One that lasts several steps counts once.
 */
static void print_text(const PirTensor *scores, const char *characters) {
  if (scores->dtype != PIR_FLOAT32 || scores->rank != 3 || scores->shape[2] < 2)
    fail("", "the model is not a recogniser of text");
  int64_t steps = scores->shape[1], count = scores->shape[2], previous = 0;
  char **classes = read_classes(characters, count);
  for (int64_t step = 0; step < steps; ++step) {
    const float *row = (const float *)scores->data + step * count;
    int64_t best = 0;
    for (int64_t i = 1; i < count; ++i)
      if (row[i] > row[best])
        best = i;
    if (best != 0 && best != previous)
      fputs(best == count - 1 ? " " : classes[best], stdout);
    previous = best;
  }
  puts("");
  for (int64_t i = 0; i < count; ++i)
    free(classes[i]);
  free(classes);
}

int main(int argc, char **argv) {
  if (argc != 4)
    fail("", "expected MODEL.pirx CHARACTERS.txt IMAGE.ppm");

  /* A process that lives for one call saves time by not copying the weights. */
  PirOptions options = {.struct_bytes = sizeof options, .map_weights = 1};
  PirModel *model;
  check(pir_load(argv[1], &options, &model));

  Image image = read_image(argv[3]);
  PirTensor input = prepare(image), scores = {0}; /* with no buffer, so that the call gives one */
  check(pir_run(model, &input, 1, &scores, 1));
  print_text(&scores, argv[2]);

  pir_buffer_free(scores.data);
  pir_model_free(model);
  free(input.data);
  free(image.pixels);
  return 0;
}
