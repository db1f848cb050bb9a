#include "results.h"

#include <math.h>

Result *
result_new (GstCvclFeatures *features)
{
  Result *result = g_new0 (Result, 1);

  g_assert_nonnull (features);
  result->features = features;
  result->points = gst_cvcl_features_get_points (features, &result->count);
  result->length = gst_cvcl_features_get_descriptor_length (features);
  result->bytes = gst_cvcl_features_get_descriptors (features, NULL);
  result->descriptors = g_bytes_get_data (result->bytes, NULL);
  g_assert_cmpuint (g_bytes_get_size (result->bytes), ==, (gsize) result->count * result->length);
  return result;
}

void
result_free (Result *result)
{
  g_bytes_unref (result->bytes);
  gst_cvcl_features_unref (result->features);
  g_free (result);
}

/* Only saturation, which takes a patch of hardly more than one direction, shortens a descriptor. */
static void
assert_normalised (const guint8 *descriptor, guint length)
{
  guint squares = 0, largest = 0;

  for (guint i = 0; i < length; i++) {
    squares += descriptor[i] * descriptor[i];
    largest = MAX (largest, descriptor[i]);
  }
  if (length > 0 && largest < 255)
    g_assert_cmpfloat_with_epsilon (sqrt (squares), 512, 4);
}

Result *
result_of_rig (TestRig *rig, const TestImage *image)
{
  g_autoptr (GstBuffer) output = test_rig_push_image (rig, image);
  Result *result = result_new (gst_buffer_get_cvcl_features (output, 0));
  g_autoptr (GHashTable) seen =
      g_hash_table_new_full (g_bytes_hash, g_bytes_equal, (GDestroyNotify) g_bytes_unref, NULL);

  g_assert_cmpstr (gst_cvcl_features_get_detector (result->features), ==, "sift");
  for (gsize i = 0; i < result->count; i++) {
    const GstCvclPoint *point = &result->points[i];

    g_assert_true (point->x > 0 && point->x < image->width - 1);
    g_assert_true (point->y > 0 && point->y < image->height - 1);
    g_assert_true (point->size > 0 && point->angle >= 0 && point->angle < 360);
    g_assert_true (point->response > 0 && (i == 0 || point->response <= point[-1].response));
    g_assert_true (g_hash_table_add (seen, g_bytes_new_static (point, sizeof *point)));
    assert_normalised (result->descriptors + i * result->length, result->length);
  }
  return result;
}

Result *
result_of (const gchar *properties, const TestImage *image)
{
  g_autoptr (TestRig) rig = test_rig_new ("cvclsift %s", properties);

  return result_of_rig (rig, image);
}

void
assert_prefix (const Result *part, const Result *whole, guint count)
{
  g_assert_cmpuint (part->count, ==, count);
  g_assert_cmpuint (whole->count, >=, count);
  g_assert_cmpmem (
      part->points, count * sizeof (GstCvclPoint), whole->points, count * sizeof (GstCvclPoint));
  g_assert_cmpmem (
      part->descriptors, count * part->length, whole->descriptors, count * whole->length);
}

void
assert_same (const Result *a, const Result *b)
{
  assert_prefix (a, b, b->count);
}
