/* Cascade files as people save them, and broken ones. */
#include <unistd.h>

#include "face/boxes.h"
#include "face/safety.h"

static const gchar tiny[] =
    "<?xml version=\"1.0\"?>\n<opencv_storage><cascade>\n"
    "<stageType>BOOST</stageType><featureType>HAAR</featureType><height>24</height><width>24</"
    "width>\n"
    "<stages><_><stageThreshold>0.5</stageThreshold><weakClassifiers>\n"
    "<_><internalNodes>0 -1 0 0.25</internalNodes><leafValues>-1. 1.</leafValues></_>\n"
    "</weakClassifiers></_></stages>\n"
    "<features><_><rects><_>6 4 12 9 -1.</_><_>6 7 12 3 "
    "3.</_></rects><tilted>0</tilted></_></features>\n"
    "</cascade></opencv_storage>\n";

static GError *
try_profile (const gchar *path)
{
  g_autoptr (GstElement) pipeline =
      gst_parse_launch ("videotestsrc num-buffers=1 ! video/x-raw,format=GRAY8,width=64,height=48 "
                        "! cvclfacedetect name=detector ! fakesink",
          NULL);
  g_autoptr (GstElement) detector = gst_bin_get_by_name (GST_BIN (pipeline), "detector");

  g_object_set (detector, "profile", path, NULL);
  return test_play (pipeline);
}

static void
assert_refused (const gchar *path, const gchar *cause)
{
  g_autoptr (GError) error = try_profile (path);

  test_assert_says (error, cause);
  test_assert_says (error, "Set profile to");
  g_assert_true (error->domain == GST_RESOURCE_ERROR);
  g_assert_true (g_utf8_validate (error->message, -1, NULL));
}

static const gchar *
write_changed (const gchar *name, const gchar *text, const gchar *from, const gchar *to)
{
  g_auto (GStrv) parts = g_strsplit (text, from, -1);
  g_autofree gchar *changed = g_strjoinv (to, parts);

  g_assert_nonnull (parts[1]);
  return test_write_file (name, changed, -1);
}

static void
test_unusable_files (void)
{
  assert_refused ("/no/such/cascade.xml", "\"/no/such/cascade.xml\" was not found");
  assert_refused ("haarcascade_misspelt.xml", "opencv-data");
  assert_refused (NULL, "was not found");
  assert_refused (STOCK_FOLDER, "not a regular file");
  assert_refused (test_write_file ("empty.xml", "", 0), "is empty");
  assert_refused (test_write_file ("half.xml", tiny, sizeof tiny / 2), "truncated");
  assert_refused (test_write_file ("page.xml", "<html><body>x</body></html>", -1), "web page");
  assert_refused (test_portrait_path (), "not XML");

  const gchar *huge = test_write_file ("huge.xml", "", 0);
  g_assert_cmpint (truncate (huge, 1L << 30), ==, 0);
  assert_refused (huge, "limit of 32 MiB");
}

static void
test_broken_models (void)
{
  static const gchar *const cases[][3] = {
    { "HAAR", "HOG", "on line 3, it uses HOG features" },
    { "6 4 12 9", "13 4 12 9", "(13 4 12 9) lies outside the 24x24 window" },
    { "6 4 12 9", "6 -1 12 9", "outside" },
    { "6 4 12 9", "6 4 2147483647 9", "outside" },
    { "<tilted>0", "<tilted>1", "outside" },
    { "0 -1 0 0.25", "0 -1 1 0.25", "feature 1, of 1" },
    { "0 -1 0 0.25", "0 -2 0 0.25", "leaf" },
    { "0 -1 0 0.25", "1 -1 0 0.25", "node that it does not have" },
    { "0 -1 0 0.25", "1 -1 0 0.25 1 0 0 0.25", "back on itself" },
    { "0.25", "nan", "finite number" },
    { "0.25", "0,25", "finite number" },
    { "0.25", "0.25); evil (", "finite number" },
    { "<width>24</width>", "", "<width> is missing" },
    { "<width>24", "<width>257", "limit of 256" },
    { "stages>", "others>", "<stages> is missing" },
    { "</rects>", "</re\xe3ts>", "not XML" },
  };
  g_autoptr (GError) error = try_profile (test_write_file ("tiny.xml", tiny, -1));

  g_assert_no_error (error);
  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++)
    assert_refused (write_changed ("broken.xml", tiny, cases[i][0], cases[i][1]), cases[i][2]);
}

static void
test_real_hog (void)
{
  g_autofree gchar *path = test_data_path ("cascades/hogcascade_pedestrians.xml");

  if (path)
    assert_refused (path, "HOG features");
}

static void
test_dialects (void)
{
  static const gchar *const cases[][2] = {
    { "<?xml", "\xef\xbb\xbf<?xml" },
    { "\n", "\r\n" },
    { "  ", "\t" },
    { "<stages>", "<stages><!-- Castrill\xf3n -- <b> & co ---->" },
    { "<leafValues>", "<leafValues> <!-- 1 2 -->" },
  };
  g_autoptr (TestRig) rig = test_rig_new ("cvclfacedetect min-neighbors=0");
  g_autoptr (TestImage) image = small_portrait ();
  g_autofree gchar *expected = boxes_found (rig, image);
  g_autofree gchar *text = NULL;

  g_assert_cmpstr (expected, !=, "");
  g_assert_true (g_file_get_contents (DEFAULT_PROFILE, &text, NULL, NULL));
  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++) {
    g_object_set (test_rig_element (rig, "cvclfacedetect"), "profile",
        write_changed ("my \"caf\xe9\" ! cascade.xml", text, cases[i][0], cases[i][1]), NULL);

    g_autofree gchar *found = boxes_found (rig, image);
    g_assert_cmpstr (found, ==, expected);
  }
}

/* Under Oclgrind, this shows that features at a window's edges are read within bounds. */
static void
test_features_at_edges (gconstpointer kernels)
{
  g_autoptr (TestImage) image = test_image_noise (29, 25, 1);

  g_setenv ("GST_CVCL_CASCADE", kernels, TRUE);
  for (const gchar *const *text = safety_examples; *text; text++) {
    g_autoptr (TestRig) rig = test_rig_new (
        "cvclfacedetect profile=%s min-neighbors=0 min-size-width=0 min-size-height=0",
        test_write_file ("edges.xml", *text, -1));
    g_autofree gchar *found = boxes_found (rig, image);

    g_assert_true (safety_check (*text, strlen (*text)));
    g_assert_cmpstr (found, !=, "");
  }
}

int
main (int argc, char **argv)
{
  test_init (&argc, &argv);
  g_test_add_func ("/face/files/unusable-files", test_unusable_files);
  g_test_add_func ("/face/files/broken-models", test_broken_models);
  g_test_add_func ("/face/files/real-hog", test_real_hog);
  g_test_add_func ("/face/files/dialects", test_dialects);
  g_test_add_data_func ("/face/files/features-at-edges/tables", "tables", test_features_at_edges);
  g_test_add_data_func (
      "/face/files/features-at-edges/generated", "generated", test_features_at_edges);
  return g_test_run ();
}
