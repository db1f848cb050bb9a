/* Three detectors in a row share one upload, and never see stale pixels. */
#include "harris/corners.h"

static TestImage *
face (void)
{
  g_autoptr (TestImage) portrait = test_image_portrait ();

  return test_image_crop (portrait, 128, 16, 192, 192);
}

/* Pushes the image in a pool buffer, and counts the uploads that follow. */
static GstBuffer *
push_pooled (TestRig *rig, const TestImage *image, guint64 *uploads)
{
  g_autoptr (GstSample) frame = test_image_to_frame (image);
  g_autoptr (GstBufferPool) pool = test_rig_get_pool (rig, gst_sample_get_caps (frame));
  guint64 before = test_stat (test_context (), "uploads");
  GstBuffer *output = test_rig_push_buffer (rig, test_pool_fill (pool, frame), NULL);

  *uploads = test_stat (test_context (), "uploads") - before;
  gst_buffer_pool_set_active (pool, FALSE);
  return output;
}

static void
assert_features_are (GstBuffer *buffer, guint index, const gchar *element, const TestImage *image)
{
  g_autoptr (TestRig) rig = test_rig_new ("%s", element);
  g_autoptr (GstBuffer) alone = test_rig_push_image (rig, image);
  g_autoptr (GstCvclFeatures) expected = gst_buffer_get_cvcl_features (alone, 0);
  g_autoptr (GstCvclFeatures) actual = gst_buffer_get_cvcl_features (buffer, index);
  g_autoptr (GBytes) expected_points = gst_cvcl_features_get_point_bytes (expected);
  g_autoptr (GBytes) actual_points = gst_cvcl_features_get_point_bytes (actual);

  g_assert_cmpuint (g_bytes_get_size (actual_points), >, 0);
  g_assert_true (g_bytes_equal (actual_points, expected_points));
}

static void
test_uploads_once (void)
{
  g_autoptr (TestImage) image = face ();
  g_autoptr (TestRig) rig = test_rig_new ("cvclharris ! cvclsift ! cvclfacedetect");
  guint64 uploads;
  g_autoptr (GstBuffer) output = push_pooled (rig, image, &uploads);

  g_assert_cmpuint (uploads, ==, 1);
  assert_features_are (output, 0, "cvclharris", image);
  assert_features_are (output, 1, "cvclsift", image);
  g_assert_cmpuint (
      gst_buffer_get_n_meta (output, GST_VIDEO_REGION_OF_INTEREST_META_API_TYPE), ==, 1);
}

static GstPadProbeReturn
blacken_top (GstPad *pad, GstPadProbeInfo *info, gpointer rows)
{
  gst_buffer_memset (GST_PAD_PROBE_INFO_BUFFER (info), 0, 0, 192 * GPOINTER_TO_SIZE (rows));
  return GST_PAD_PROBE_OK;
}

static void
test_sees_changes (void)
{
  g_autoptr (TestImage) image = face ();
  g_autoptr (TestRig) rig = test_rig_new ("cvclharris ! identity ! cvclsift");
  g_autoptr (GstPad) between =
      gst_element_get_static_pad (test_rig_element (rig, "identity"), "src");
  guint64 uploads;

  gst_pad_add_probe (between, GST_PAD_PROBE_TYPE_BUFFER, blacken_top, GSIZE_TO_POINTER (96), NULL);
  g_autoptr (GstBuffer) output = push_pooled (rig, image, &uploads);
  g_assert_cmpuint (uploads, ==, 2);
  assert_features_are (output, 0, "cvclharris", image);
  memset (image->pixels, 0, 192 * 96);
  assert_features_are (output, 1, "cvclsift", image);
}

void
add_chain_tests (void)
{
  g_test_add_func ("/harris/chain/uploads-once", test_uploads_once);
  g_test_add_func ("/harris/chain/sees-changes", test_sees_changes);
}
