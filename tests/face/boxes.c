#include "face/boxes.h"

static gint
by_bytes (gconstpointer a, gconstpointer b)
{
  return memcmp (a, b, sizeof (GstVideoRectangle));
}

gchar *
boxes_text (GArray *rectangles)
{
  GString *text = g_string_new (NULL);

  g_array_sort (rectangles, by_bytes);
  for (guint i = 0; i < rectangles->len; i++) {
    const GstVideoRectangle *box = &g_array_index (rectangles, GstVideoRectangle, i);

    g_string_append_printf (text, "%d,%d %dx%d\n", box->x, box->y, box->w, box->h);
  }
  return g_string_free (text, FALSE);
}

GArray *
boxes_of (GstBuffer *buffer)
{
  guint n_results = gst_buffer_get_n_meta (buffer, gst_cvcl_objects_meta_api_get_type ()), count;
  g_autoptr (GstCvclObjects) result = gst_buffer_get_cvcl_objects (buffer, n_results - 1);
  GArray *rectangles = g_array_new (FALSE, FALSE, sizeof (GstVideoRectangle));

  g_assert_nonnull (result);
  for (const GstCvclObject *one = gst_cvcl_objects_get_objects (result, &count); count-- > 0; one++)
    g_array_append_vals (
        rectangles, &(GstVideoRectangle){ one->x, one->y, one->width, one->height }, 1);
  return rectangles;
}

gchar *
boxes_found (TestRig *rig, const TestImage *image)
{
  g_autoptr (GstBuffer) buffer = test_rig_push_image (rig, image);
  g_autoptr (GArray) rectangles = boxes_of (buffer);

  return boxes_text (rectangles);
}

gdouble
boxes_best_overlap (GArray *rectangles, GstVideoRectangle box)
{
  gdouble best = 0;

  for (guint i = 0; i < rectangles->len; i++) {
    const GstVideoRectangle *other = &g_array_index (rectangles, GstVideoRectangle, i);
    gint across = MIN (box.x + box.w, other->x + other->w) - MAX (box.x, other->x);
    gint down = MIN (box.y + box.h, other->y + other->h) - MAX (box.y, other->y);
    gdouble shared = MAX (across, 0) * MAX (down, 0);

    best = MAX (best, shared / (box.w * box.h + other->w * other->h - shared));
  }
  return best;
}

TestImage *
small_portrait (void)
{
  g_autoptr (TestImage) portrait = test_image_portrait ();

  return test_image_crop (portrait, 130, 20, 200, 176);
}
