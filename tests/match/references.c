/* cvclmatch with reference pictures. Those that need an image library are in test_match.py. */
#include <glib/gstdio.h>
#include <math.h>

#include "match/scene.h"

#define CHAIN "cvclsift ! cvclmatch"

static void
remove_file (gpointer path)
{
  g_remove (path);
}

/* Moves a test's file into the folder, until the test ends. */
static void
move_into (const gchar *folder, const gchar *path)
{
  g_autofree gchar *name = g_path_get_basename (path);
  gchar *moved = g_build_filename (folder, name, NULL);

  g_assert_no_errno (g_rename (path, moved));
  g_test_queue_free (moved);
  g_test_queue_destroy (remove_file, moved);
}

static TestRig *
rig_finding (const gchar *chain, const gchar *path)
{
  TestRig *rig = test_rig_new ("%s", chain);

  g_object_set (test_rig_element (rig, "cvclmatch"), "reference", path, NULL);
  return rig;
}

static GstBuffer *
push_showing (TestRig *rig, const TestImage *poster, gint x, gint y)
{
  g_autoptr (TestImage) frame = scene_showing (poster, x, y);

  return test_rig_push_image (rig, frame);
}

static void
assert_finds (TestRig *rig, const TestImage *poster, guint index, const gchar *name)
{
  g_autoptr (GstBuffer) output = push_showing (rig, poster, 48, 32);
  g_autoptr (GstCvclMatches) matches = gst_buffer_get_cvcl_matches (output, index);

  g_assert_cmpfloat (scene_result_error (output, index, SCENE_SHIFT (48, 32)), <, 0.3);
  g_assert_cmpstr (gst_cvcl_matches_get_reference (matches), ==, name);
}

/* `expected` is the messages since the last call, as "+name" for found and "-name" for lost. */
static void
assert_announced (TestRig *rig, const gchar *expected)
{
  g_autoptr (GString) news = g_string_new (NULL);

  for (GstMessage *message; (message = gst_bus_pop_filtered (rig->bus, GST_MESSAGE_ELEMENT));
       gst_message_unref (message)) {
    const GstStructure *fields = gst_message_get_structure (message);
    gboolean found;
    guint inliers;
    guint64 time;

    g_assert_true (gst_structure_has_name (fields, "cvclmatch"));
    g_assert_true (gst_structure_get (fields, "found", G_TYPE_BOOLEAN, &found, "inliers",
        G_TYPE_UINT, &inliers, "running-time", G_TYPE_UINT64, &time, NULL));
    g_assert_true (found ? inliers >= 10 : inliers == 0);
    g_assert_true (GST_CLOCK_TIME_IS_VALID (time));
    g_string_append_printf (
        news, "%c%s", found ? '+' : '-', gst_structure_get_string (fields, "reference"));
  }
  g_assert_cmpstr (news->str, ==, expected);
}

static GBytes *
pairs_of (GstBuffer *taken)
{
  g_autoptr (GstBuffer) output = taken;
  g_autoptr (GstCvclMatches) matches = gst_buffer_get_cvcl_matches (output, 0);

  return gst_cvcl_matches_get_pair_bytes (matches);
}

static void
test_found_and_lost (gconstpointer chain)
{
  g_autoptr (TestImage) poster = scene_poster (160, 120, 1);
  g_autoptr (TestImage) other = scene_poster (320, 240, 2);
  g_autoptr (TestImage) black = test_image_new (320, 240, 0);
  g_autoptr (TestRig) rig = rig_finding (chain, scene_write_png ("a.png", poster));
  g_autoptr (GBytes) first = pairs_of (push_showing (rig, poster, 7, 9));

  assert_announced (rig, "+a.png");
  assert_finds (rig, poster, 0, "a.png");
  assert_announced (rig, "");

  g_autoptr (GstBuffer) blank = test_rig_push_image (rig, black);
  g_assert_cmpuint (scene_count_pairs (blank, 0), ==, 0);
  g_assert_cmpfloat (scene_result_error (blank, 0, SCENE_SHIFT (0, 0)), ==, INFINITY);
  assert_announced (rig, "-a.png");
  gst_buffer_unref (test_rig_push_image (rig, other));
  assert_announced (rig, "");

  for (gint i = 0; i < 20; i++) {
    g_autoptr (GBytes) again = pairs_of (push_showing (rig, poster, 7, 9));

    g_assert_true (g_bytes_equal (first, again));
  }
  assert_announced (rig, "+a.png");
}

static void
test_odd_names (void)
{
  g_autoptr (TestImage) poster = scene_poster (160, 120, 1);
  const gchar *odd = "my \"best\" 'poster' ! fakesink %s #1.png";
  g_autoptr (TestRig) rig = rig_finding (CHAIN, scene_write_png (odd, poster));

  assert_finds (rig, poster, 0, odd);
  g_object_set (
      test_rig_element (rig, "cvclmatch"), "reference", scene_write_png ("caf\xe9", poster), NULL);
  assert_finds (rig, poster, 0, "caf\xef\xbf\xbd");
}

static void
test_folder (void)
{
  g_autoptr (TestImage) a = scene_poster (160, 120, 1);
  g_autoptr (TestImage) b = scene_poster (120, 150, 2);
  g_autofree gchar *folder = g_path_get_dirname (scene_write_png ("b without extension", b));

  move_into (folder, scene_write_png ("a.PNG", a));
  move_into (folder, test_write_file ("notes.txt", "Posters for the hall.\n", -1));
  move_into (folder, test_write_file ("._a.png", "a resource fork", -1));
  move_into (folder, test_write_file ("empty", "", 0));

  g_autoptr (TestRig) rig = rig_finding (CHAIN, folder);
  assert_finds (rig, a, 0, "a.PNG");
  assert_announced (rig, "+a.PNG");
  assert_finds (rig, b, 1, "b without extension");
  assert_announced (rig, "-a.PNG+b without extension");

  g_autoptr (GstBuffer) output = push_showing (rig, b, 0, 0);
  g_assert_null (gst_buffer_get_cvcl_matches (output, 2));
}

static void
test_changes_while_playing (void)
{
  g_autoptr (TestImage) a = scene_poster (160, 120, 1);
  g_autoptr (TestImage) b = scene_poster (160, 120, 2);
  const gchar *path = scene_write_png ("a.png", a);
  g_autoptr (TestRig) rig = rig_finding (CHAIN, path);
  GstElement *sift = test_rig_element (rig, "cvclsift");
  GstElement *match = test_rig_element (rig, "cvclmatch");

  assert_finds (rig, a, 0, "a.png");
  gst_util_set_object_arg (G_OBJECT (sift), "descriptor", "gloh");
  assert_finds (rig, a, 0, "a.png");

  /* Nothing else makes it read the file again. */
  g_assert_true (g_file_set_contents (path, "gone", -1, NULL));
  g_object_set (match, "ratio", 0.7, NULL);
  assert_finds (rig, a, 0, "a.png");
  assert_announced (rig, "+a.png");

  g_object_set (match, "reference", scene_write_png ("b.png", b), NULL);
  assert_finds (rig, b, 0, "b.png");
  assert_announced (rig, "-a.png+b.png");

  g_object_set (match, "reference", NULL, NULL);
  gst_buffer_unref (push_showing (rig, b, 0, 0));
  assert_finds (rig, b, 0, NULL);
  assert_announced (rig, "-b.png");
}

static void
test_follows_scaling (gconstpointer chain)
{
  g_autoptr (TestImage) poster = scene_poster (160, 120, 1);
  g_autoptr (TestRig) rig = rig_finding (chain, scene_write_png ("a.png", poster));
  g_autoptr (GstBuffer) output = push_showing (rig, poster, 48, 32);
  const gdouble halved[9] = { 0.5, 0, 23.75, 0, 0.5, 15.75, 0, 0, 1 };
  g_autoptr (GstCvclMatches) matches = gst_buffer_get_cvcl_matches (output, 0);
  guint n_pairs;

  g_assert_cmpfloat (scene_result_error (output, 0, halved), <, 0.15);

  const GstCvclPair *pairs = gst_cvcl_matches_get_pairs (matches, &n_pairs);
  for (const GstCvclPair *pair = pairs; pair < pairs + n_pairs; pair++)
    if (pair->inlier)
      g_assert_cmpfloat_with_epsilon (pair->x, pair->reference_x / 2 + halved[2], 3.2);
}

static void
assert_refuses (const gchar *path, const gchar *cause, const gchar *remedy)
{
  g_autoptr (GError) error =
      test_launch ("videotestsrc num-buffers=2 ! " CHAIN " reference=\"%s\" ! fakesink", path);

  test_assert_says (error, path);
  test_assert_says (error, cause);
  test_assert_says (error, remedy);
}

static void
test_bad_references (void)
{
  g_autoptr (TestImage) plain = test_image_new (100, 100, 200);
  g_autoptr (TestImage) poster = scene_poster (160, 120, 1);
  g_autoptr (TestImage) wide = test_image_new (16385, 1, 0);
  g_autofree gchar *folder = g_path_get_dirname (test_write_file ("notes.txt", "Empty.\n", -1));
  g_autofree gchar *png = NULL;
  gsize size;

  assert_refuses ("/no/such/poster.png", "No such file", "Set reference");
  assert_refuses ("/dev/null", "pipe or a device", "to a file");
  assert_refuses (folder, "no pictures", "directly in it");

  g_file_get_contents (scene_write_png ("good.png", poster), &png, &size, NULL);
  assert_refuses (test_write_file ("text.png", "Not a picture.", -1), "Cannot decode", "PNG");
  move_into (folder, test_write_file ("text.png", "Not a picture.", -1));
  assert_refuses (folder, "text.png", "Cannot decode");
  assert_refuses (test_write_file ("empty.jpg", "", 0), "Cannot decode", "PNG");
  assert_refuses (test_write_file ("cut.png", png, (gssize) size / 2), "Cannot decode", "PNG");
  assert_refuses (scene_write_png ("plain.png", plain), "too few features", "more detail");
  assert_refuses (scene_write_png ("wide.png", wide), "16385x1", "Scale it down");
}

static void
test_too_many_references (void)
{
  g_autofree gchar *folder = g_path_get_dirname (test_write_file ("0.png", "", 0));

  for (gint i = 1; i <= 4096; i++) {
    g_autofree gchar *name = g_strdup_printf ("%d.png", i);

    move_into (folder, test_write_file (name, "", 0));
  }
  assert_refuses (folder, "limit of 4096", "Split it");
}

static GstBusSyncReply
flush_on_news (GstBus *bus, GstMessage *message, gpointer harness)
{
  if (GST_MESSAGE_TYPE (message) == GST_MESSAGE_ELEMENT)
    gst_harness_push_event (harness, gst_event_new_flush_start ());
  return GST_BUS_PASS;
}

/* The old reference is announced as lost just before the new one is described. */
static void
test_flush_ends_describing (void)
{
  g_autoptr (TestImage) poster = scene_poster (160, 120, 1);
  g_autoptr (TestImage) image = scene_showing (poster, 48, 32);
  g_autoptr (GstSample) frame = test_image_to_frame (image);
  g_autoptr (TestRig) rig = rig_finding (CHAIN, scene_write_png ("a.png", poster));
  GstSegment segment;

  assert_finds (rig, poster, 0, "a.png");
  g_object_set (
      test_rig_element (rig, "cvclmatch"), "reference", scene_write_png ("b.png", poster), NULL);
  gst_bus_set_sync_handler (rig->bus, flush_on_news, rig->harness, NULL);
  g_assert_cmpint (gst_harness_push (rig->harness, gst_buffer_ref (gst_sample_get_buffer (frame))),
      ==, GST_FLOW_FLUSHING);
  gst_bus_set_sync_handler (rig->bus, NULL, NULL, NULL);
  gst_bus_set_flushing (rig->bus, TRUE);
  gst_bus_set_flushing (rig->bus, FALSE);

  gst_segment_init (&segment, GST_FORMAT_TIME);
  gst_harness_push_event (rig->harness, gst_event_new_flush_stop (TRUE));
  gst_harness_push_event (rig->harness, gst_event_new_segment (&segment));
  assert_finds (rig, poster, 0, "b.png");
  assert_announced (rig, "+b.png");
}

#define HALVE "videoconvert ! videoscale ! capsfilter caps=video/x-raw,width=160,height=120"

void
add_reference_tests (void)
{
  g_test_add_data_func ("/match/reference/sift", CHAIN, test_found_and_lost);
  g_test_add_data_func (
      "/match/reference/brief", "cvclharris descriptor=brief ! cvclmatch", test_found_and_lost);
  g_test_add_func ("/match/reference/odd-names", test_odd_names);
  g_test_add_func ("/match/reference/folder", test_folder);
  g_test_add_func ("/match/reference/changes-while-playing", test_changes_while_playing);
  g_test_add_data_func ("/match/reference/scaled-after", CHAIN " ! " HALVE, test_follows_scaling);
  g_test_add_data_func (
      "/match/reference/scaled-before", "cvclsift ! " HALVE " ! cvclmatch", test_follows_scaling);
  g_test_add_func ("/match/reference/flush-ends-describing", test_flush_ends_describing);
  g_test_add_func ("/match/reference/bad", test_bad_references);
  g_test_add_func ("/match/reference/too-many", test_too_many_references);
}
