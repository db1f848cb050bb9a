/* Telling a combed frame from a large one with a few striped things in it. */
#include "frame/fields.h"

#include "support/support.h"

/* Of a 4K frame with `count` combs on a line, each so far from the one before. */
static gboolean
sees (gint count, gint across, gint down, gboolean wary)
{
  g_autoptr (TestImage) image = test_image_new (3840, 2160, 0);
  GstVideoFrame frame;
  GstVideoInfo info;

  for (gint i = 0; i < count; i++)
    for (gint row = 0; row < 6; row += 2)
      memset (image->pixels + (gsize) (i * down + row) * image->width + 3800 - (gsize) i * across,
          200, 8);

  g_autoptr (GstSample) sample = test_image_to_frame (image);
  gst_video_info_from_caps (&info, gst_sample_get_caps (sample));
  g_assert_true (gst_video_frame_map (&frame, &info, gst_sample_get_buffer (sample), GST_MAP_READ));

  gboolean combed = cvcl_comb_watch_sees (&(CvclCombWatch){ 0 }, &frame, wary);
  gst_video_frame_unmap (&frame);
  return combed;
}

static void
test_large_frames (void)
{
  g_assert_true (sees (6, 40, 24, FALSE));
  g_assert_false (sees (5, 40, 24, FALSE));
  g_assert_false (sees (8, 520, 304, FALSE));
  g_assert_true (sees (8, 520, 304, TRUE));
}

int
main (int argc, char **argv)
{
  test_init (&argc, &argv);
  g_test_add_func ("/fields/large-frames", test_large_frames);
  return g_test_run ();
}
