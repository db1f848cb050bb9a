/* cvclmatch: its modes, its choice of features, and what it says about a wrong pipeline. */
#include "match/scene.h"

#define BRIEF "cvclharris descriptor=brief"

/* A frame with an application's own features: one float each. */
static GstBuffer *
push_values (TestRig *rig, const gfloat *values, guint count, GError **error)
{
  g_autoptr (TestImage) image = test_image_new (64, 48, 0);
  g_autoptr (GstSample) frame = test_image_to_frame (image);
  GstBuffer *buffer = gst_buffer_copy (gst_sample_get_buffer (frame));
  GstCvclPoint *points = g_new0 (GstCvclPoint, count);

  for (guint i = 0; i < count; i++)
    points[i].x = values[i];

  g_autoptr (GBytes) point_bytes = g_bytes_new_take (points, count * sizeof *points);
  g_autoptr (GBytes) rows = g_bytes_new (values, count * sizeof *values);
  g_autoptr (GstCvclFeatures) features =
      gst_cvcl_features_new ("mine", point_bytes, GST_CVCL_DESCRIPTOR_TYPE_FLOAT32, 1, rows, NULL);
  gst_buffer_add_cvcl_features_meta (buffer, features);
  test_rig_set_caps (rig, gst_sample_get_caps (frame));
  return test_rig_push_buffer (rig, buffer, error);
}

static void
test_modes (void)
{
  static const gfloat before[] = { 10, 20, 40 }, after[] = { 11, 15, 37, 8 };
  static const gchar *const cases[][2] = {
    { "", "0-0 2-2 3-0 " },
    { "ratio=0.15", "0-0 " },
    { "max-distance=2", "0-0 3-0 " },
    { "cross-check=true", "0-0 2-2 " },
    { "mode=best norm=l1", "0-0 1-0 2-2 3-0 " },
    { "mode=knn", "0-0 0-1 1-0 1-1 2-2 2-1 3-0 3-1 " },
    { "mode=knn k=9 max-distance=9", "0-0 0-1 1-0 1-1 2-2 3-0 " },
    { "mode=radius max-distance=5 detector=mine", "0-0 1-0 1-1 2-2 3-0 " },
  };

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++) {
    g_autoptr (TestRig) rig = test_rig_new ("cvclmatch %s", cases[i][0]);
    g_autoptr (GstBuffer) first = push_values (rig, before, G_N_ELEMENTS (before), NULL);
    g_autoptr (GstBuffer) second = push_values (rig, after, G_N_ELEMENTS (after), NULL);
    g_autoptr (GstCvclMatches) matches = gst_buffer_get_cvcl_matches (second, 0);
    g_autoptr (GString) listed = g_string_new (NULL);
    guint n_pairs;
    const GstCvclPair *pairs = gst_cvcl_matches_get_pairs (matches, &n_pairs);

    for (const GstCvclPair *pair = pairs; pair < pairs + n_pairs; pair++) {
      g_string_append_printf (listed, "%u-%u ", pair->index, pair->reference_index);
      g_assert_cmpfloat (pair->x, ==, after[pair->index]);
      g_assert_cmpfloat (pair->reference_x, ==, before[pair->reference_index]);
      g_assert_cmpfloat (pair->distance, ==, ABS (pair->x - pair->reference_x));
    }
    g_assert_cmpstr (listed->str, ==, cases[i][1]);
  }
}

static void
test_own_features_refused (void)
{
  const gchar *path = test_write_file ("a.png", "", 0);
  g_autoptr (TestRig) with_reference = test_rig_new ("cvclmatch reference=\"%s\"", path);
  g_autoptr (TestRig) with_hamming = test_rig_new ("cvclmatch norm=hamming");
  g_autoptr (GError) error = NULL;

  g_assert_null (push_values (with_reference, (const gfloat[]){ 1 }, 1, &error));
  test_assert_says (error, "Unset reference");
  g_clear_error (&error);
  g_assert_null (push_values (with_hamming, (const gfloat[]){ 1 }, 1, &error));
  test_assert_says (error, "L2 or L1");
}

static void
test_choice_of_features (void)
{
  static const struct {
    const gchar *detector;
    guint index;
  } cases[] = { { NULL, 1 }, { "sift", 0 }, { "harris", 1 }, { "cvclsift", 0 } };
  g_autoptr (TestRig) rig = test_rig_new ("cvclsift ! " BRIEF " ! cvclharris ! cvclmatch");
  g_autoptr (TestImage) image = scene_poster (160, 120, 1);

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++) {
    g_object_set (test_rig_element (rig, "cvclmatch"), "detector", cases[i].detector, NULL);

    g_autoptr (GstBuffer) output = test_rig_push_image (rig, image);
    g_autoptr (GstCvclMatches) matches = gst_buffer_get_cvcl_matches (output, 0);
    g_assert_cmpuint (gst_cvcl_matches_get_features_index (matches), ==, cases[i].index);
  }
}

static void
test_wrong_pipelines (void)
{
  static const gchar *const cases[][2] = {
    { "cvclmatch", "Put cvclsift" },
    { "cvclharris ! cvclmatch", "descriptor=brief" },
    { "cvclsift descriptor=none ! cvclmatch", "descriptor=sift" },
    { BRIEF " ! cvclmatch detector=sift", "some of \"harris\"" },
    { BRIEF " ! cvclmatch norm=l2", "auto or hamming" },
    { "cvclsift ! cvclmatch norm=hamming", "auto, l2 or l1" },
    { "cvclsift ! cvclmatch mode=radius", "Set max-distance" },
  };

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++) {
    g_autoptr (GError) error =
        test_launch ("videotestsrc num-buffers=1 ! %s ! fakesink", cases[i][0]);

    test_assert_says (error, cases[i][1]);
  }
}

static void
test_descriptors_turned_off (void)
{
  g_autoptr (TestRig) rig = test_rig_new (BRIEF " ! cvclmatch");
  g_autoptr (TestImage) image = scene_poster (160, 120, 1);
  g_autoptr (GstSample) frame = test_image_to_frame (image);
  g_autoptr (GError) error = NULL;

  gst_buffer_unref (test_rig_push (rig, frame, NULL));
  gst_util_set_object_arg (G_OBJECT (test_rig_element (rig, "cvclharris")), "descriptor", "none");
  g_assert_null (test_rig_push (rig, frame, &error));
  test_assert_says (error, "no descriptors");
}

int
main (int argc, char **argv)
{
  test_init (&argc, &argv);
  g_test_add_func ("/match/modes", test_modes);
  g_test_add_func ("/match/own-features-refused", test_own_features_refused);
  g_test_add_func ("/match/choice-of-features", test_choice_of_features);
  g_test_add_func ("/match/wrong-pipelines", test_wrong_pipelines);
  g_test_add_func ("/match/descriptors-turned-off", test_descriptors_turned_off);
  add_motion_tests ();
  add_reference_tests ();
  add_repeat_tests ();
  add_oxford_tests ();
  return g_test_run ();
}
