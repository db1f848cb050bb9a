/* cvclmatch without a reference: each frame against the one before. */
#include <math.h>

#include "match/scene.h"

#define BRIEF "cvclharris descriptor=brief"

/* A camera's view of a larger scene. */
static GstBuffer *
push_view (TestRig *rig, gint x, gint y, gint width, gint height)
{
  g_autoptr (TestImage) scene = scene_poster (480, 320, 1);
  g_autoptr (TestImage) view = test_image_crop (scene, x, y, width, height);

  return test_rig_push_image (rig, view);
}

static void
assert_first (GstBuffer *taken)
{
  g_autoptr (GstBuffer) output = taken;
  g_autoptr (GstCvclMatches) matches = gst_buffer_get_cvcl_matches (output, 0);

  g_assert_cmpuint (scene_count_pairs (output, 0), ==, 0);
  g_assert_null (gst_cvcl_matches_get_reference (matches));
  g_assert_null (gst_cvcl_matches_get_homography (matches, NULL));
}

static void
assert_moved (GstBuffer *taken, gdouble x, gdouble y)
{
  g_autoptr (GstBuffer) output = taken;

  g_assert_cmpfloat (scene_result_error (output, 0, SCENE_SHIFT (x, y)), <, 0.2);
}

static void
test_pan (gconstpointer chain)
{
  g_autoptr (TestRig) rig = test_rig_new ("%s", (const gchar *) chain);

  assert_first (push_view (rig, 20, 20, 320, 240));
  assert_moved (push_view (rig, 27, 16, 320, 240), -7, 4);
  assert_moved (push_view (rig, 17, 16, 320, 240), 10, 0);
  assert_moved (push_view (rig, 17, 19, 320, 240), 0, -3);

  guint64 allocations = test_stat (test_context (), "allocations");
  for (gint i = 1; i <= 4; i++)
    assert_moved (push_view (rig, 17 + i, 19, 320, 240), -1, 0);
  g_assert_cmpuint (test_stat (test_context (), "allocations"), ==, allocations);
}

static void
test_breaks (void)
{
  g_autoptr (TestRig) rig = test_rig_new ("cvclsift ! cvclmatch");
  g_autoptr (TestImage) black = test_image_new (408, 96, 0);
  GstSegment segment;

  assert_first (push_view (rig, 0, 0, 408, 96));
  assert_first (push_view (rig, 0, 0, 224, 71));
  assert_first (push_view (rig, 0, 0, 408, 96));
  assert_moved (push_view (rig, 4, 0, 408, 96), -4, 0);

  assert_first (test_rig_push_image (rig, black));
  assert_first (push_view (rig, 0, 0, 408, 96));

  gst_segment_init (&segment, GST_FORMAT_TIME);
  gst_harness_push_event (rig->harness, gst_event_new_flush_start ());
  gst_harness_push_event (rig->harness, gst_event_new_flush_stop (TRUE));
  gst_harness_push_event (rig->harness, gst_event_new_segment (&segment));
  assert_first (push_view (rig, 0, 0, 408, 96));

  gst_util_set_object_arg (G_OBJECT (test_rig_element (rig, "cvclsift")), "descriptor", "gloh");
  assert_first (push_view (rig, 0, 0, 408, 96));
  assert_moved (push_view (rig, 0, 4, 408, 96), 0, -4);
}

static void
test_interval (void)
{
  g_autoptr (TestRig) rig = test_rig_new (BRIEF " interval=3 ! valve drop=true ! cvclmatch");
  g_autoptr (TestImage) blank = test_image_new (320, 240, 0);
  g_autoptr (GstSample) frame = test_image_to_frame (blank);

  /* The first analysed frame is dropped on the way. */
  test_rig_set_caps (rig, gst_sample_get_caps (frame));
  gst_harness_push (rig->harness, gst_buffer_ref (gst_sample_get_buffer (frame)));
  g_object_set (test_rig_element (rig, "valve"), "drop", FALSE, NULL);
  for (gint i = 1; i <= 6; i++) {
    g_autoptr (GstBuffer) output = push_view (rig, 2 * i, 0, 320, 240);

    if (i == 3)
      assert_first (g_steal_pointer (&output));
    else if (i == 6)
      assert_moved (g_steal_pointer (&output), -6, 0);
    else
      g_assert_null (gst_buffer_get_cvcl_matches (output, 0));
  }
}

static void
test_follows_scaling (void)
{
  g_autoptr (TestRig) rig = test_rig_new (BRIEF " ! cvclmatch ! videoconvert ! videoscale ! "
                                                "capsfilter caps=video/x-raw,width=160,height=120");

  assert_first (push_view (rig, 20, 20, 320, 240));
  assert_moved (push_view (rig, 28, 16, 320, 240), -4, 2);
}

static void
test_two_contexts (void)
{
  g_autoptr (GstCvclContext) other = gst_cvcl_context_new (NULL, NULL);
  g_autoptr (TestRig) detect = test_rig_new (BRIEF);
  g_autoptr (TestRig) match = test_rig_new_on (other, "cvclmatch");
  GstBuffer *first = push_view (detect, 0, 0, 320, 240);

  test_rig_set_caps (match, detect->caps);
  assert_first (test_rig_push_buffer (match, first, NULL));
  assert_moved (test_rig_push_buffer (match, push_view (detect, 5, 0, 320, 240), NULL), -5, 0);
}

void
add_motion_tests (void)
{
  g_test_add_data_func ("/match/motion/sift", "cvclsift ! cvclmatch", test_pan);
  g_test_add_data_func ("/match/motion/brief", BRIEF " ! cvclmatch", test_pan);
  g_test_add_data_func (
      "/match/motion/similarity", BRIEF " ! cvclmatch model=similarity mode=knn", test_pan);
  g_test_add_func ("/match/motion/breaks", test_breaks);
  g_test_add_func ("/match/motion/interval", test_interval);
  g_test_add_func ("/match/motion/follows-scaling", test_follows_scaling);
  g_test_add_func ("/match/motion/two-contexts", test_two_contexts);
}
