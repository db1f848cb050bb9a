#include "detect/found.h"

gboolean
have_models (void)
{
  g_autofree gchar *folder = test_data_path ("models");

  return folder != NULL;
}

GstCvclObjects *
detect_with (TestRig *rig, GstSample *frame)
{
  g_autoptr (GstBuffer) out = test_rig_push (rig, frame, NULL);

  return gst_buffer_get_cvcl_objects (
      out, gst_buffer_get_n_meta (out, gst_cvcl_objects_meta_api_get_type ()) - 1);
}

GstCvclObjects *
detect (const gchar *chain, GstSample *frame)
{
  g_autoptr (TestRig) rig = test_rig_new ("%s", chain);

  return detect_with (rig, frame);
}

GstSample *
pass_through (const gchar *chain, GstSample *frame)
{
  g_autoptr (TestRig) rig = test_rig_new ("%s ! identity", chain);
  g_autoptr (GstBuffer) out = test_rig_push (rig, frame, NULL);
  g_autoptr (GstCaps) caps = gst_pad_get_current_caps (rig->harness->sinkpad);

  return gst_sample_new (out, caps, NULL, NULL);
}

guint
count_of (GstCvclObjects *result)
{
  guint n_objects;

  gst_cvcl_objects_get_objects (result, &n_objects);
  return n_objects;
}

const GstCvclObject *
object_of (GstCvclObjects *result, guint index)
{
  guint n_objects;
  const GstCvclObject *objects = gst_cvcl_objects_get_objects (result, &n_objects);

  g_assert_cmpuint (index, <, n_objects);
  return &objects[index];
}

gdouble
overlap_of (const GstCvclObject *a, const GstCvclObject *b)
{
  gdouble across = MIN (a->x + a->width, b->x + b->width) - MAX (a->x, b->x);
  gdouble down = MIN (a->y + a->height, b->y + b->height) - MAX (a->y, b->y);
  gdouble both = MAX (across, 0) * MAX (down, 0);

  return both / ((gdouble) a->width * a->height + (gdouble) b->width * b->height - both);
}
