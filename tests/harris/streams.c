/* cvclharris over many frames, and among other elements. */
#include <math.h>

#include "cl/context.h"
#include "harris/corners.h"

#define EVERYTHING "cvclharris subpixel=true descriptor=brief"

static GBytes *
descriptors_of (GstBuffer *buffer)
{
  g_autoptr (GstCvclFeatures) features = gst_buffer_get_cvcl_features (buffer, 0);

  return gst_cvcl_features_get_descriptors (features, NULL);
}

static void
assert_same_result (GstBuffer *a, GstBuffer *b)
{
  g_autoptr (GArray) corners_a = corners_of (a), corners_b = corners_of (b);
  g_autoptr (GBytes) descriptors_a = descriptors_of (a), descriptors_b = descriptors_of (b);

  corners_assert_equal (corners_a, corners_b);
  g_assert_true (g_bytes_equal (descriptors_a, descriptors_b));
}

/* Results are compared last, so a later frame must not have reused their memory. */
static void
test_no_history (void)
{
  TestImage *images[] = { test_image_noise (408, 96, 1), test_image_new (408, 96, 0),
    test_image_noise (408, 96, 1), test_image_noise (224, 71, 2), test_image_new (2, 2, 9),
    corners_checkerboard (400, 200, 2), test_image_noise (408, 96, 1) };
  GstBuffer *outputs[G_N_ELEMENTS (images)];
  g_autoptr (TestRig) rig = test_rig_new (EVERYTHING);

  for (gsize i = 0; i < G_N_ELEMENTS (images); i++)
    outputs[i] = test_rig_push_image (rig, images[i]);
  for (gsize i = 0; i < G_N_ELEMENTS (images); i++) {
    g_autoptr (TestImage) image = images[i];
    g_autoptr (TestRig) fresh = test_rig_new (EVERYTHING);
    g_autoptr (GstBuffer) output = outputs[i], expected = test_rig_push_image (fresh, image);
    g_autoptr (GArray) corners = corners_of (output);

    g_assert_true ((corners->len == 0) == (i == 1 || i == 4));
    assert_same_result (output, expected);
  }
}

static void
test_steady (void)
{
  g_autoptr (TestImage) image = test_image_noise (600, 150, 3);
  g_autoptr (TestRig) rig = test_rig_new (EVERYTHING " max-corners=100");
  g_autoptr (GstBuffer) first = test_rig_push_image (rig, image);
  guint64 allocations = 0;

  for (gint i = 0; i < 4; i++) {
    g_autoptr (GstBuffer) output = test_rig_push_image (rig, image);

    assert_same_result (output, first);
    if (i == 0)
      allocations = test_stat (test_context (), "allocations");
  }
  g_assert_cmpuint (test_stat (test_context (), "allocations"), ==, allocations);
}

static void
test_strides (void)
{
  g_autoptr (TestImage) image = test_image_noise (321, 241, 4);
  g_autoptr (TestRig) rig = test_rig_new (EVERYTHING);
  g_autoptr (GstBuffer) packed = test_rig_push_image (rig, image);

  for (gsize offset = 0; offset <= 64; offset += 64) {
    g_autoptr (GstSample) frame = test_image_to_padded_frame (image, 384, offset);
    g_autoptr (GstBuffer) padded = test_rig_push (rig, frame, NULL);

    assert_same_result (padded, packed);
  }
}

static void
test_properties_while_playing (void)
{
  g_autoptr (TestImage) image = test_image_noise (120, 90, 5);
  g_autoptr (TestRig) rig = test_rig_new ("cvclharris");
  g_autoptr (GArray) before = corners_push (rig, image);
  g_autoptr (GArray) expected = corners_find (image, "sigma=1 min-distance=9 subpixel=true");

  g_object_set (test_rig_element (rig, "cvclharris"), "sigma", 1.0, "min-distance", 9.0, "subpixel",
      TRUE, NULL);
  g_autoptr (GArray) after = corners_push (rig, image);
  g_assert_cmpuint (after->len, <, before->len);
  corners_assert_equal (after, expected);
}

static void
test_follows_scaling (void)
{
  g_autoptr (TestImage) image = test_image_noise (160, 120, 6);
  g_autoptr (GArray) full = corners_find (image, " ");
  g_autoptr (TestRig) rig = test_rig_new ("cvclharris ! videoconvert ! videoscale ! capsfilter "
                                          "caps=video/x-raw,format=RGB,width=80,height=60");
  g_autoptr (GArray) half = corners_push (rig, image);

  g_assert_cmpuint (half->len, ==, full->len);
  for (guint i = 0; i < full->len; i++) {
    g_assert_cmpfloat (CORNER (half, i).x, ==, (CORNER (full, i).x + 0.5) / 2 - 0.5);
    g_assert_cmpfloat (CORNER (half, i).y, ==, (CORNER (full, i).y + 0.5) / 2 - 0.5);
    g_assert_cmpfloat (CORNER (half, i).size, ==, 1.5);
  }
}

/* The device is made to look small; a crowded frame then outgrows it. */
static void
test_too_large (void)
{
  g_autoptr (GstCvclContext) context = gst_cvcl_context_new (NULL, NULL);
  g_autoptr (TestImage) image = corners_checkerboard (400, 240, 2);
  g_autoptr (GstSample) frame = test_image_to_frame (image);
  g_autoptr (GError) error = NULL;

  context->device.memory = 2000000;
  g_autoptr (TestRig) rig = test_rig_new_on (context, "cvclharris");
  g_assert_null (test_rig_push (rig, frame, &error));
  test_assert_says (error, "Harris on a 400x240 frame");
  test_assert_says (error, "needs 3 MB");
}

static void
test_too_many_peaks (void)
{
  g_autoptr (TestImage) image = corners_checkerboard (8400, 8200, 2);
  g_autoptr (GstSample) frame = test_image_to_frame (image);
  g_autoptr (TestRig) rig = test_rig_new ("cvclharris");
  g_autoptr (GError) error = NULL;

  g_assert_null (test_rig_push (rig, frame, &error));
  test_assert_says (error, "the limit is 67108864");
}

void
add_stream_tests (void)
{
  g_test_add_func ("/harris/no-history", test_no_history);
  g_test_add_func ("/harris/steady", test_steady);
  g_test_add_func ("/harris/strides", test_strides);
  g_test_add_func ("/harris/properties-while-playing", test_properties_while_playing);
  g_test_add_func ("/harris/follows-scaling", test_follows_scaling);
  g_test_add_func ("/harris/too-large", test_too_large);
  if (g_test_thorough ())
    g_test_add_func ("/harris/too-many-peaks", test_too_many_peaks);
}
