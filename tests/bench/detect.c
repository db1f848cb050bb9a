/* Rows for cvcldetect. tests/bench/net-peers.py times their peers. */
#include "bench/bench.h"

typedef struct {
  const gchar *row, *properties;
  gint width, height;
} Case;

static void
run_case (const Case *test)
{
  g_autofree gchar *what =
      g_strdup_printf ("%dx%d NV12, %s", test->width, test->height, test->properties);
  g_autofree gchar *picture = NULL;

  if (!bench_begin_row (test->row, what) || !(picture = bench_data_path ("bench/faces1080.png")))
    return;

  g_autoptr (TestImage) whole = test_image_load (picture);
  g_autoptr (TestImage) image = test_image_tile (whole, test->width, test->height);
  g_autoptr (GstSample) grey = test_image_to_frame (image);
  g_autoptr (GstSample) frame = test_frame_convert (grey, GST_VIDEO_FORMAT_NV12);
  g_autofree gchar *element = g_strconcat ("cvcldetect ", test->properties, NULL);

  bench_element (element, frame, NULL);
}

void
bench_detect (void)
{
  static const Case cases[] = {
    { "detect/yunet-1080p", "model=yunet", 1920, 1080 },
    { "detect/yunet-360p", "model=yunet", 640, 360 },
    { "detect/yolox-nano", "model=yolox-nano", 1920, 1080 },
    { "detect/small-1080p", "model=yunet-small", 1920, 1080 },
    { "detect/float-1080p", "model=yunet precision=float", 1920, 1080 },
  };

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++)
    run_case (&cases[i]);
}
