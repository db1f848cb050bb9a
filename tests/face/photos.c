/* Real pictures and video, the way users bring them. */
#include <gst/app/gstappsink.h>

#include "face/boxes.h"

static void
assert_same_faces (GArray *expected, GArray *found, gint x, gint y)
{
  for (guint i = 0; i < expected->len; i++) {
    GstVideoRectangle box = g_array_index (expected, GstVideoRectangle, i);

    box.x += x;
    box.y += y;
    g_assert_cmpfloat (boxes_best_overlap (found, box), >, 0.6);
  }
  g_assert_cmpuint (found->len, ==, expected->len);
}

static void
test_every_format (void)
{
  g_autoptr (TestRig) rig = test_rig_new ("cvclfacedetect min-size-width=60 min-size-height=60");
  g_autoptr (GstSample) colour = test_frame_load (test_portrait_path (), GST_VIDEO_FORMAT_RGB);
  g_autoptr (TestImage) grey = test_image_portrait ();
  g_autoptr (GstBuffer) reference = test_rig_push_image (rig, grey);
  g_autoptr (GArray) expected = boxes_of (reference);
  g_autoptr (GArray) formats = test_formats ();

  g_assert_cmpuint (expected->len, ==, 1);
  /* Each format has a kernel to compile, and the luma test reads them all. */
  for (guint i = 0; i < formats->len; i += g_test_thorough () ? 1 : 5) {
    g_autoptr (GstSample) frame =
        test_frame_convert (colour, g_array_index (formats, GstVideoFormat, i));
    g_autoptr (GstBuffer) buffer = test_rig_push (rig, frame, NULL);
    g_autoptr (GArray) found = boxes_of (buffer);

    assert_same_faces (expected, found, 0, 0);
  }
}

/* The sums of a frame this large do not fit 32 bits; at scale 1.08 its pyramid takes two passes. */
static void
test_corner_of_a_huge_frame (void)
{
  g_autofree gchar *path = test_data_path ("faces/Pilots.jpg");

  if (!path)
    return;

  g_autoptr (TestRig) rig = test_rig_new (
      "cvclfacedetect scale-factor=1.08 min-neighbors=12 min-size-width=24 min-size-height=24");
  g_autoptr (TestImage) pilots = test_image_load (path);
  g_autoptr (TestImage) huge = test_image_new (5632, 3168, 255);
  gint x = huge->width - pilots->width, y = huge->height - pilots->height;

  test_image_paste (huge, pilots, x, y);
  g_autoptr (GstBuffer) alone = test_rig_push_image (rig, pilots);
  g_autoptr (GstBuffer) pasted = test_rig_push_image (rig, huge);
  g_autoptr (GArray) expected = boxes_of (alone);
  g_autoptr (GArray) found = boxes_of (pasted);
  g_assert_cmpuint (expected->len, ==, 3);
  assert_same_faces (expected, found, x, y);
}

static void
test_video (void)
{
  g_autofree gchar *path = test_data_path ("faces/thanks.mkv");

  if (!path)
    return;

  g_autofree gchar *description =
      g_strdup_printf ("filesrc location=\"%s\" ! decodebin ! cvclfacedetect ! cvcloverlay ! "
                       "appsink name=sink sync=false",
          path);
  g_autoptr (GstElement) pipeline = gst_parse_launch (description, NULL);
  g_autoptr (GstElement) sink = gst_bin_get_by_name (GST_BIN (pipeline), "sink");
  const GstVideoRectangle face = { 274, 51, 78, 78 };
  guint frames = 0;

  gst_element_set_state (pipeline, GST_STATE_PLAYING);
  for (GstSample *sample;
       (sample = gst_app_sink_try_pull_sample (GST_APP_SINK (sink), 120 * GST_SECOND)); frames++) {
    g_autoptr (GArray) found = boxes_of (gst_sample_get_buffer (sample));

    g_assert_cmpfloat (boxes_best_overlap (found, face), >, 0.6);
    gst_sample_unref (sample);
  }
  gst_element_set_state (pipeline, GST_STATE_NULL);
  g_assert_cmpuint (frames, ==, 51);
}

int
main (int argc, char **argv)
{
  test_init (&argc, &argv);
  g_test_add_func ("/face/photos/every-format", test_every_format);
  g_test_add_func ("/face/photos/corner-of-a-huge-frame", test_corner_of_a_huge_frame);
  g_test_add_func ("/face/photos/video", test_video);
  return g_test_run ();
}
