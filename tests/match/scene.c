#include "match/scene.h"

#include <math.h>

TestImage *
scene_poster (gint width, gint height, guint32 seed)
{
  g_autoptr (GRand) rand = g_rand_new_with_seed (seed);
  TestImage *image = test_image_new (width, height, 128);

  for (gint shape = 0; shape < width * height / 60; shape++) {
    gint x = g_rand_int_range (rand, 0, width), y = g_rand_int_range (rand, 0, height);
    gint a = g_rand_int_range (rand, 2, 9), b = g_rand_int_range (rand, 2, 9);
    guint8 grey = g_rand_int_range (rand, 0, 256);

    for (gint j = MAX (y - b, 0); j < MIN (y + b, height); j++)
      for (gint i = MAX (x - a, 0); i < MIN (x + a, width); i++)
        if (shape % 2 || hypot ((gdouble) (i - x) / a, (gdouble) (j - y) / b) < 1)
          image->pixels[j * width + i] = grey;
  }
  return image;
}

TestImage *
scene_showing (const TestImage *poster, gint x, gint y)
{
  TestImage *frame = test_image_new (320, 240, 128);

  test_image_paste (frame, poster, x, y);
  return frame;
}

void
scene_map (const gdouble h[9], gdouble x, gdouble y, gdouble *to_x, gdouble *to_y)
{
  gdouble w = h[6] * x + h[7] * y + h[8];

  *to_x = (h[0] * x + h[1] * y + h[2]) / w;
  *to_y = (h[3] * x + h[4] * y + h[5]) / w;
}

gdouble
scene_corner_error (const gdouble found[9], const gdouble truth[9], gint width, gint height)
{
  gdouble sum = 0;

  for (gint corner = 0; corner < 4; corner++) {
    gdouble x = corner & 1 ? width - 1 : 0, y = corner & 2 ? height - 1 : 0, x1, y1, x2, y2;

    scene_map (found, x, y, &x1, &y1);
    scene_map (truth, x, y, &x2, &y2);
    sum += hypot (x1 - x2, y1 - y2);
  }
  return sum / 4;
}

gdouble
scene_result_error (GstBuffer *output, guint index, const gdouble truth[9])
{
  g_autoptr (GstCvclMatches) matches = gst_buffer_get_cvcl_matches (output, index);
  gint width, height;

  g_assert_nonnull (matches);
  gst_cvcl_matches_get_reference_size (matches, &width, &height);

  const gdouble *found = gst_cvcl_matches_get_homography (matches, NULL);
  return found ? scene_corner_error (found, truth, width, height) : INFINITY;
}

guint
scene_count_pairs (GstBuffer *output, guint index)
{
  g_autoptr (GstCvclMatches) matches = gst_buffer_get_cvcl_matches (output, index);
  guint count;

  g_assert_nonnull (matches);
  gst_cvcl_matches_get_pairs (matches, &count);
  return count;
}

const gchar *
scene_write_png (const gchar *name, const TestImage *image)
{
  g_autoptr (GstSample) frame = test_image_to_frame (image);
  g_autoptr (GstCaps) caps = gst_caps_new_empty_simple ("image/png");
  g_autoptr (GstSample) png = gst_video_convert_sample (frame, caps, GST_CLOCK_TIME_NONE, NULL);
  g_autofree gpointer data = NULL;
  gsize size;

  gst_buffer_extract_dup (gst_sample_get_buffer (png), 0, G_MAXSIZE, &data, &size);
  return test_write_file (name, data, (gssize) size);
}
