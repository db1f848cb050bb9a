/* Rows for cvclsift. */
#include "peer/sift.h"
#include "bench/bench.h"

typedef struct {
  const gchar *row, *element;
  gint width, height; /* filled with copies of the picture, or a part of it */
  gboolean has_peer;
} Case;

static void
read_descriptors (GstBuffer *output)
{
  g_autoptr (GstCvclFeatures) features = gst_buffer_get_cvcl_features (output, 0);

  g_bytes_unref (gst_cvcl_features_get_descriptors (features, NULL));
}

static void
peer_on_cpu (gpointer image)
{
  gst_cvcl_features_unref (peer_sift_detect (image, PEER_SIFT_DEFAULTS));
}

static void
report_points (const gchar *element, const TestImage *image)
{
  g_autoptr (TestRig) rig = test_rig_new ("%s", element);
  g_autoptr (GstBuffer) output = test_rig_push_image (rig, image);
  g_autoptr (GstCvclFeatures) features = gst_buffer_get_cvcl_features (output, 0);
  guint n_points;

  gst_cvcl_features_get_points (features, &n_points);
  bench_report ("found", n_points, "points");
}

static void
run_case (const Case *test)
{
  g_autofree gchar *what = g_strdup_printf ("%dx%d, %s", test->width, test->height, test->element);
  g_autofree gchar *path = NULL;

  if (!bench_begin_row (test->row, what) || !(path = bench_data_path ("bench/scene1080.png")))
    return;

  g_autoptr (TestImage) scene = test_image_load (path);
  g_autoptr (TestImage) image = test_image_tile (scene, test->width, test->height);
  g_autoptr (GstSample) frame = test_image_to_frame (image);
  report_points (test->element, image);
  gdouble ours = bench_element (test->element, frame, read_descriptors);
  if (test->has_peer)
    bench_peer (ours, peer_on_cpu, NULL, image);
}

void
bench_sift (void)
{
  static const Case cases[] = {
    { "sift/default", "cvclsift", 1920, 1080, TRUE },
    { "sift/gloh", "cvclsift descriptor=gloh", 1920, 1080, FALSE },
    { "sift/no-upscale", "cvclsift upscale=false", 1920, 1080, FALSE },
    { "sift/webcam", "cvclsift", 640, 480, TRUE },
    { "sift/tenfold", "cvclsift", 6072, 3416, FALSE },
  };

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++)
    run_case (&cases[i]);
}
