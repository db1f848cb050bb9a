/* The input stage: many areas of many frames in one batch, each with its own scale, turn or
 * alignment, at sizes that no vector divides. The frames are ramps, so that a painted pixel says
 * where it was read. */
#include "infer/input/painter.h"

#include <math.h>

#include "support/support.h"

#define FRAMES (INFER_FRAMES + 2)
#define CANVASES (3 * FRAMES)
#define WIDTH 120
#define HEIGHT 90
#define BACKGROUND 255

static const CvclRecipe recipe = { .width = 37,
  .height = 21,
  .background = BACKGROUND,
  .n_aligned = 3,
  .align = { 8, 5, 28, 5, 18, 15 } };

/* Red is twice the column, green twice the row, and blue the frame's number. */
static GstBuffer *
make_ramps (guint number)
{
  guint8 *pixels = g_malloc ((gsize) 3 * WIDTH * HEIGHT), *at = pixels;

  for (gint i = 0; i < WIDTH * HEIGHT; i++) {
    *at++ = 2 * (i % WIDTH);
    *at++ = 2 * (i / WIDTH);
    *at++ = number;
  }
  return gst_buffer_new_wrapped (pixels, (gsize) 3 * WIDTH * HEIGHT);
}

static void
check_pixels (const CvclCanvas *canvas, const guint8 *pixels, guint number)
{
  const GstVideoRectangle *area = &canvas->area;
  guint painted = 0;

  for (gint row = 0; row < canvas->height; row++) {
    for (gint column = 0; column < canvas->width; column++, pixels += 4) {
      gdouble x = column + 0.5, y = row + 0.5;

      cvcl_view_point_to_stored (&canvas->views[0], &x, &y);

      gdouble inside =
          MIN (MIN (x - area->x, area->x + area->w - x), MIN (y - area->y, area->y + area->h - y));
      if (inside < -0.01)
        g_assert_cmpint (pixels[2], ==, BACKGROUND);
      if (inside < 0.5)
        continue;
      g_assert_cmpfloat_with_epsilon (pixels[0], 2 * (x - 0.5), 0.51);
      g_assert_cmpfloat_with_epsilon (pixels[1], 2 * (y - 0.5), 0.51);
      g_assert_cmpint (pixels[2], ==, number);
      painted++;
    }
  }
  g_assert_cmpuint (painted, >, 50);
}

/* The recipe's points, turned by a right angle, doubled and shifted. */
static void
align (CvclCanvas *canvas, CvclFrame *frame, gfloat shift)
{
  gfloat marks[6];

  for (guint i = 0; i < 6; i += 2) {
    marks[i] = 60 + shift - 2 * recipe.align[i + 1];
    marks[i + 1] = shift + 2 * recipe.align[i];
  }
  g_assert_false (cvcl_canvas_init_aligned (canvas, &recipe, frame, (gfloat[6]){ 0 }));
  g_assert_true (cvcl_canvas_init_aligned (canvas, &recipe, frame, marks));
  for (guint i = 0; i < 6; i += 2) {
    gdouble x = recipe.align[i] + 0.5, y = recipe.align[i + 1] + 0.5;

    cvcl_view_point_to_stored (&canvas->views[0], &x, &y);
    g_assert_cmpfloat (hypot (x - 0.5 - marks[i], y - 0.5 - marks[i + 1]), <, 1e-4);
  }
}

static void
test_batch (void)
{
  g_autoptr (CvclBatch) batch = cvcl_batch_new (test_context (), NULL);
  g_autoptr (CvclPrebuild) programs = cvcl_prebuild_new (test_context ());
  CvclPainter *painter = cvcl_painter_new (batch, &recipe, programs);
  gsize size = (gsize) 4 * recipe.width * recipe.height;
  g_autofree guint8 *pixels = g_malloc (size * (gsize) CANVASES);
  CvclCanvas canvases[CANVASES];
  const CvclCanvas *list[CANVASES];
  GstBuffer *buffers[FRAMES];
  CvclFrame *frames[FRAMES];
  GstVideoInfo info;

  g_assert_true (cvcl_prebuild_deliver (programs, NULL));
  gst_video_info_set_format (&info, GST_VIDEO_FORMAT_RGB, WIDTH, HEIGHT);
  for (guint i = 0; i < FRAMES; i++) {
    buffers[i] = make_ramps (i);
    frames[i] = cvcl_frame_new (batch);
    frames[i]->orientation = i % 8;
    g_assert_true (cvcl_frame_open (frames[i], buffers[i], &info, NULL));
  }
  /* The second round differs, so the table of the first must not be used again. */
  for (gint round = 0; round < 2; round++) {
    for (gint i = 0; i < CANVASES; i++) {
      CvclFrame *frame = frames[i / 3];
      CvclRecipe own = recipe;

      own.fit = (i + round) % 4;
      if (i % 3 == 0 && frame->orientation == GST_VIDEO_ORIENTATION_IDENTITY)
        align (&canvases[i], frame, (gfloat) (i + round) / 2);
      else
        cvcl_canvas_init (&canvases[i], &own, frame,
            (GstVideoRectangle){ i, round + i / 2, 30 + i / 2, 50 - i / 3 }, 0, 20.0 * i);
      list[i] = &canvases[i];
    }
    cvcl_batch_read (
        batch, cvcl_painter_paint (painter, list, CANVASES), 0, size * (gsize) CANVASES, pixels);
    g_assert_true (cvcl_batch_flush (batch, NULL));
    for (guint i = 0; i < CANVASES; i++)
      check_pixels (&canvases[i], pixels + i * size, i / 3);
  }
  for (guint i = 0; i < FRAMES; i++) {
    cvcl_frame_free (frames[i]);
    gst_buffer_unref (buffers[i]);
  }
  cvcl_painter_free (painter);
}

/* An area that is neither scaled nor turned has a path of its own, but for its rows' ends. */
static void
test_copies (void)
{
  g_autoptr (CvclBatch) batch = cvcl_batch_new (test_context (), NULL);
  g_autoptr (CvclPrebuild) programs = cvcl_prebuild_new (test_context ());
  CvclRecipe own = { .height = 8, .background = BACKGROUND };
  CvclPainter *painter = cvcl_painter_new (batch, &own, programs);
  g_autoptr (GstBuffer) buffer = make_ramps (7);
  CvclFrame *frame = cvcl_frame_new (batch);
  guint8 pixels[4 * WIDTH * 8];
  GstVideoInfo info;

  g_assert_true (cvcl_prebuild_deliver (programs, NULL));
  gst_video_info_set_format (&info, GST_VIDEO_FORMAT_RGB, WIDTH, HEIGHT);
  g_assert_true (cvcl_frame_open (frame, buffer, &info, NULL));
  for (gint width = 14; width < 50; width++) {
    /* The canvas is a pixel narrower than the area, or has a margin on one side or both. */
    for (gint margin = -1; margin < 6; margin++) {
      CvclCanvas canvas;

      own.width = width + margin;
      own.fit = margin < 0 ? CVCL_FIT_CROP : margin < 5 ? CVCL_FIT_CORNER : CVCL_FIT_CENTRE;
      cvcl_canvas_init (
          &canvas, &own, frame, (GstVideoRectangle){ width / 2 * 2, 3, width, own.height }, 0, 0);
      cvcl_batch_read (batch, cvcl_painter_paint (painter, (const CvclCanvas *[]){ &canvas }, 1), 0,
          (gsize) 4 * own.width * own.height, pixels);
      g_assert_true (cvcl_batch_flush (batch, NULL));
      check_pixels (&canvas, pixels, 7);
    }
  }
  cvcl_frame_free (frame);
  cvcl_painter_free (painter);
}

int
main (int argc, char **argv)
{
  test_init (&argc, &argv);
  g_test_add_func ("/painter/batch", test_batch);
  g_test_add_func ("/painter/copies", test_copies);
  return g_test_run ();
}
