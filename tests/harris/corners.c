#include "harris/corners.h"

#include <math.h>

GArray *
corners_of (GstBuffer *buffer)
{
  g_autoptr (GstCvclFeatures) features = gst_buffer_get_cvcl_features (buffer, 0);
  guint count;

  g_assert_nonnull (features);
  g_assert_cmpstr (gst_cvcl_features_get_detector (features), ==, "harris");
  const GstCvclPoint *points = gst_cvcl_features_get_points (features, &count);
  return g_array_append_vals (g_array_new (FALSE, FALSE, sizeof *points), points, count);
}

GArray *
corners_push (TestRig *rig, const TestImage *image)
{
  g_autoptr (GstBuffer) output = test_rig_push_image (rig, image);

  return corners_of (output);
}

GArray *
corners_find (const TestImage *image, const gchar *format, ...)
{
  va_list args;
  va_start (args, format);
  g_autofree gchar *properties = g_strdup_vprintf (format, args);
  va_end (args);

  g_autoptr (TestRig) rig = test_rig_new ("cvclharris %s", properties);
  return corners_push (rig, image);
}

void
corners_assert_equal (const GArray *a, const GArray *b)
{
  g_assert_cmpmem (
      a->data, a->len * sizeof (GstCvclPoint), b->data, b->len * sizeof (GstCvclPoint));
}

gdouble
corners_distance (const GArray *corners, gdouble x, gdouble y, guint *index)
{
  gdouble nearest = INFINITY;

  for (guint i = 0; i < corners->len; i++) {
    gdouble dx = CORNER (corners, i).x - x, dy = CORNER (corners, i).y - y;

    if (index && dx * dx + dy * dy < nearest)
      *index = i;
    nearest = MIN (nearest, dx * dx + dy * dy);
  }
  return sqrt (nearest);
}

TestImage *
corners_checkerboard (gint width, gint height, gint cell)
{
  TestImage *image = test_image_new (width, height, 0);

  for (gint i = 0; i < width * height; i++)
    image->pixels[i] = (i % width / cell + i / width / cell) % 2 * 255;
  return image;
}

int
main (int argc, char **argv)
{
  test_init (&argc, &argv);
  add_response_tests ();
  add_measurement_tests ();
  add_stream_tests ();
  add_chain_tests ();
  return g_test_run ();
}
