/* The detector objects, on plain strided pictures, against their elements. */
#include "support/support.h"

#define STRIDE 263

/* The picture at an odd stride, with nothing after its last pixel. */
static GBytes *
strided (const TestImage *image)
{
  gsize size = (gsize) STRIDE * (image->height - 1) + image->width;
  guint8 *pixels = g_malloc0 (size);

  for (gsize y = 0; y < (gsize) image->height; y++)
    memcpy (pixels + y * STRIDE, image->pixels + y * image->width, image->width);
  return g_bytes_new_take (pixels, size);
}

#define PICTURE(bytes) \
  g_bytes_get_data (bytes, NULL), g_bytes_get_size (bytes), GST_VIDEO_FORMAT_GRAY8, 240, 200, STRIDE

static TestImage *head;

static void
check_features (GstCvclDetector *made, const gchar *element, const gchar *limit)
{
  g_autoptr (GstCvclDetector) detector = made;
  g_autoptr (GBytes) pixels = strided (head);
  g_autoptr (TestRig) rig = test_rig_new ("%s %s=40", element, limit);
  g_autoptr (GstBuffer) out = test_rig_push_image (rig, head);
  g_autoptr (GstCvclFeatures) expected = gst_buffer_get_cvcl_features (out, 0);
  g_autoptr (GError) error = NULL;
  guint n_expected, n_found;

  g_assert_true (gst_cvcl_detector_prepare (detector, test_context (), NULL));
  g_object_set (detector, limit, 40, NULL);

  g_autoptr (GstCvclFeatures) found =
      gst_cvcl_detector_find_features (detector, PICTURE (pixels), NULL);
  const GstCvclPoint *a = gst_cvcl_features_get_points (expected, &n_expected);
  const GstCvclPoint *b = gst_cvcl_features_get_points (found, &n_found);
  g_assert_cmpuint (n_found, ==, 40);
  g_assert_cmpmem (a, n_expected * sizeof *a, b, n_found * sizeof *b);
  g_assert_null (gst_cvcl_detector_find_objects (detector, PICTURE (pixels), &error));
  test_assert_says (error, "finds features");
}

static void
test_features (void)
{
  check_features (gst_cvcl_harris_detector_new (), "cvclharris", "max-corners");
  check_features (gst_cvcl_sift_detector_new (), "cvclsift", "max-features");
}

static void
test_faces (void)
{
  g_autoptr (GstCvclDetector) detector = gst_cvcl_face_detector_new ();
  g_autoptr (GBytes) pixels = strided (head);
  g_autoptr (TestRig) rig = test_rig_new ("cvclfacedetect name=door min-neighbors=0 max-faces=3");
  g_autoptr (GstBuffer) out = test_rig_push_image (rig, head);
  g_autoptr (GstCvclObjects) expected = gst_buffer_get_cvcl_objects (out, 0);
  guint n_expected, n_found;

  g_object_set (detector, "min-neighbors", 0, NULL);
  g_autoptr (GstCvclObjects) found =
      gst_cvcl_detector_find_objects (detector, PICTURE (pixels), NULL);
  const GstCvclObject *a = gst_cvcl_objects_get_objects (expected, &n_expected);
  const GstCvclObject *b = gst_cvcl_objects_get_objects (found, &n_found);
  g_assert_cmpstr (gst_cvcl_objects_get_source (expected), ==, "door");
  g_assert_cmpuint (n_expected, ==, 3);
  g_assert_cmpuint (n_found, >, 3);
  for (guint i = 0; i < n_expected; i++)
    g_assert_true (a[i].x == b[i].x && a[i].y == b[i].y && a[i].width == b[i].width);
}

static void
test_bad_pictures (void)
{
  static const guint8 pixels[100];
  static const struct {
    GstVideoFormat format;
    gint width, height, stride;
    const gchar *cause;
  } cases[] = {
    { GST_VIDEO_FORMAT_GRAY8, 10, 11, 10, "do not hold" },
    { GST_VIDEO_FORMAT_BGR, 4, 2, 11, "do not hold" },
    { GST_VIDEO_FORMAT_GRAY8, 4, 2, -4, "do not hold" },
    { GST_VIDEO_FORMAT_GRAY8, 0, 2, 4, "empty" },
    { GST_VIDEO_FORMAT_GRAY8, 20000, 1, 20000, "limit" },
    { GST_VIDEO_FORMAT_NV12, 4, 4, 4, "several planes" },
    { GST_VIDEO_FORMAT_RGB16, 4, 4, 8, "RGB16" },
    { GST_VIDEO_FORMAT_UNKNOWN, 4, 4, 8, "unknown" },
  };
  g_autoptr (GstCvclDetector) detector = gst_cvcl_harris_detector_new ();

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++) {
    g_autoptr (GError) error = NULL;

    g_assert_null (gst_cvcl_detector_find_features (detector, pixels, sizeof pixels,
        cases[i].format, cases[i].width, cases[i].height, cases[i].stride, &error));
    test_assert_says (error, cases[i].cause);
  }
}

int
main (int argc, char **argv)
{
  test_init (&argc, &argv);

  g_autoptr (TestImage) portrait = test_image_portrait ();
  head = test_image_crop (portrait, 140, 20, 240, 200);
  g_test_add_func ("/detectors/features", test_features);
  g_test_add_func ("/detectors/faces", test_faces);
  g_test_add_func ("/detectors/bad-pictures", test_bad_pictures);
  return g_test_run ();
}
