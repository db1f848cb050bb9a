/* What cvclicp makes of its frames: formats, strides, holes, sizes, settings and bad input. */
#include <locale.h>

#include "icp/scene.h"

/* Fewer landmarks and iterations than it takes to be exact. */
#define BRIEFLY "landmarks=2048 representatives=64 max-iterations=12"

/* Two frames of a moving camera. */
typedef struct {
  TestRgbd frames[2];
} Clip;

static Clip
clip_render (gint width, gint height)
{
  const TestScene scene = { TEST_SHAPE_ROOM, width, height, 1, 1, 1, 0 };

  return (Clip){ { test_scene_render (&scene, test_scene_path (0)),
      test_scene_render (&scene, test_scene_path (1)) } };
}

static void
clip_clear (Clip *clip)
{
  test_rgbd_clear (&clip->frames[0]);
  test_rgbd_clear (&clip->frames[1]);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Clip, clip_clear)

static GstCvclPose *
clip_play (const Clip *clip, TestTracker *tracker)
{
  gst_cvcl_pose_unref (test_tracker_push (tracker, &clip->frames[0]));
  return test_tracker_push (tracker, &clip->frames[1]);
}

static GstCvclPose *
clip_track (const Clip *clip, const gchar *method, const gchar *properties)
{
  g_autoptr (TestTracker) tracker =
      test_tracker_new (TRUE, "method=%s " BRIEFLY " %s", method, properties);

  return clip_play (clip, tracker);
}

static void
assert_tracks_as (
    const Clip *clip, const gchar *method, const gchar *properties, GstCvclPose *expected)
{
  g_autoptr (GstCvclPose) pose = clip_track (clip, method, properties);

  test_assert_status (pose, "ok");
  g_assert_true (test_poses_equal (pose, expected));
}

static void
replace (GstSample **frame, GstSample *other)
{
  gst_sample_unref (*frame);
  *frame = other;
}

/* The same pixels at an odd offset, in rows with junk between them; stored bottom-up if asked. */
static GstSample *
pad_rows (GstSample *frame, gboolean bottom_up)
{
  GstVideoInfo info;
  gint packed;
  const guint8 *pixels = test_frame_pixels (frame, &packed);

  g_assert_true (gst_video_info_from_caps (&info, gst_sample_get_caps (frame)));

  gsize size = 63 + (gsize) (packed + 37) * info.height;
  gsize offset = bottom_up ? size - (packed + 37) : 63;
  gint stride = bottom_up ? -(packed + 37) : packed + 37;
  guint8 *bytes = memset (g_malloc (size), 0x07, size);
  g_autoptr (GstBuffer) buffer = gst_buffer_new_wrapped (bytes, size);

  for (gint y = 0; y < info.height; y++)
    memcpy (bytes + offset + y * stride, pixels + y * packed,
        info.width * GST_VIDEO_INFO_COMP_PSTRIDE (&info, 0));
  gst_buffer_add_video_meta_full (buffer, 0, GST_VIDEO_INFO_FORMAT (&info), info.width, info.height,
      1, (gsize[GST_VIDEO_MAX_PLANES]){ offset }, (gint[GST_VIDEO_MAX_PLANES]){ stride });
  return gst_sample_new (buffer, gst_sample_get_caps (frame), NULL, NULL);
}

static void
test_layouts (gconstpointer method)
{
  g_auto (Clip) packed = clip_render (161, 121);
  g_autoptr (GstCvclPose) expected = clip_track (&packed, method, "");

  for (gint layout = 0; layout < 3; layout++) {
    g_auto (Clip) clip = clip_render (161, 121);

    for (TestRgbd *frame = clip.frames; frame < clip.frames + 2; frame++) {
      replace (&frame->depth,
          layout == 2 ? test_frame_convert (frame->depth, GST_VIDEO_FORMAT_GRAY16_BE)
                      : pad_rows (frame->depth, layout));
      replace (&frame->color, pad_rows (frame->color, layout));
    }
    assert_tracks_as (&clip, method, "", expected);
  }
}

/* At a wall only the colour shows the motion, so a misread format shows too. */
static void
test_color_formats (gconstpointer method)
{
  static const GstVideoFormat few[] = { GST_VIDEO_FORMAT_I420, GST_VIDEO_FORMAT_BGRx };
  const TestScene wall = { TEST_SHAPE_WALL, 160, 120, 2, 0, 0, 0 };
  CvclMotion along = test_motion (0, (gdouble[]){ 1, 0, 0 }, (gdouble[]){ 0, 0.02, 0 });
  g_auto (Clip) rgb = { { test_scene_render (&wall, CVCL_MOTION_NONE),
      test_scene_render (&wall, along) } };
  g_autoptr (GArray) formats = test_formats ();
  gboolean dense = g_str_equal (method, "dense");

  /* The dense method reads luma, which has its own test and a program for each format. */
  if (dense && !g_test_thorough ())
    g_array_append_vals (g_array_set_size (formats, 0), few, G_N_ELEMENTS (few));
  for (guint i = 0; i < formats->len; i++) {
    GstVideoFormat format = g_array_index (formats, GstVideoFormat, i);
    g_auto (Clip) clip = { 0 };

    for (gint f = 0; f < 2; f++)
      clip.frames[f] = (TestRgbd){ gst_sample_ref (rgb.frames[f].depth),
        test_frame_convert (rgb.frames[f].color, format) };
    g_test_message ("%s", gst_video_format_to_string (format));

    g_autoptr (GstCvclPose) pose = clip_track (&clip, method, "alpha=10000 landmarks=16384");
    test_assert_status (pose, "ok");
    test_assert_pose_near (pose, along, dense ? 1 : 6, dense ? 0.05 : 0.2);
  }
}

static void
punch_holes (Clip *clip, guint16 value)
{
  for (TestRgbd *frame = clip->frames; frame < clip->frames + 2; frame++) {
    gint stride;
    guint8 *pixels = test_frame_pixels (frame->depth, &stride);

    /* A lattice, as registration to the colour camera leaves, and a large patch. */
    for (gint i = 0; i < 160 * 120; i++) {
      gint x = i % 160, y = i / 160;

      if (x % 3 == 0 || y % 4 == 0 || (x < 50 && y < 40))
        GST_WRITE_UINT16_LE (pixels + y * stride + 2 * x, value);
    }
  }
}

static void
test_holes (gconstpointer method)
{
  static const struct {
    guint16 value;
    const gchar *properties;
  } holes[] = { { 0, "min-depth=0" }, { 65535, "max-depth=100" }, { 49, "" }, { 8001, "" } };
  g_auto (Clip) clip = clip_render (160, 120);

  punch_holes (&clip, 0);

  g_autoptr (GstCvclPose) expected = clip_track (&clip, method, "");
  if (g_str_equal (method, "dense"))
    test_assert_pose_near (expected, test_scene_path (1), 1, 0.05);
  for (gsize i = 0; i < G_N_ELEMENTS (holes); i++) {
    punch_holes (&clip, holes[i].value);
    assert_tracks_as (&clip, method, holes[i].properties, expected);
  }
}

static void
test_size_changes (gconstpointer method)
{
  static const gint sizes[][2] = { { 408, 96 }, { 224, 71 }, { 408, 96 }, { 96, 408 } };
  g_autoptr (TestTracker) tracker =
      test_tracker_new (TRUE, "method=%s " BRIEFLY, (const gchar *) method);

  for (gsize i = 0; i < G_N_ELEMENTS (sizes); i++) {
    g_auto (Clip) clip = clip_render (sizes[i][0], sizes[i][1]);
    g_autoptr (GstCvclPose) pose = clip_play (&clip, tracker);
    g_autoptr (GstCvclPose) fresh = clip_track (&clip, method, "");

    g_assert_true (test_poses_equal (pose, fresh));
    if (g_str_equal (method, "dense") && sizes[i][1] > sizes[i][0])
      test_assert_pose_near (pose, test_scene_path (1), 2, 0.1);
  }
}

/* Whatever the size, the settings or the bytes, a pose is finite, and a lost one has not moved. */
static void
test_random (void)
{
  g_autoptr (GRand) rand = g_rand_new_with_seed (5);

  for (gint round = 0; round < (g_test_thorough ()              ? 1000
                                       : test_is_brief_rerun () ? 8
                                                                : 40);
       round++) {
    gint limit = round % 4 < 2 ? 10 : 130, stride;
    gint width = g_rand_int_range (rand, 1, limit), height = g_rand_int_range (rand, 1, limit);
    g_auto (Clip) clip = clip_render (width, height);
    g_autoptr (TestTracker) tracker = test_tracker_new (
        g_rand_boolean (rand), "method=%d " BRIEFLY " max-iterations=4", round % 2);
    guint8 *pixels = test_frame_pixels (clip.frames[1].depth, &stride);

    for (gint i = 0; round % 3 == 0 && i < stride * height; i++)
      pixels[i] = (guint8) g_rand_int (rand);
    g_object_set (tracker->element, "fx", (gdouble[]){ 0, 0, 1e-30, 1e6 }[g_rand_int (rand) % 4],
        "cx", (gdouble[]){ 0, 0, -1e6, 3 }[g_rand_int (rand) % 4], "depth-scale",
        (gdouble[]){ 1000, 1000, 1, 1e7 }[g_rand_int (rand) % 4], "alpha",
        (gdouble[]){ 100, 0, 1e6 }[g_rand_int (rand) % 3], "min-depth", 0.0, "max-depth", 65535.0,
        "solver", g_rand_boolean (rand), "estimate-scale", g_rand_boolean (rand), NULL);

    g_autoptr (GstCvclPose) pose = clip_play (&clip, tracker);
    CvclMotion motion = test_motion_of (pose);
    g_assert_cmpfloat (test_motion_millimetres (motion) + test_motion_degrees (motion) +
            motion.scale + gst_cvcl_pose_get_rmse (pose),
        <, G_MAXDOUBLE);
    g_assert_cmpfloat (gst_cvcl_pose_get_inlier_ratio (pose), <=, 1);
    if (gst_cvcl_pose_get_status (pose) == GST_CVCL_POSE_STATUS_LOST)
      test_assert_pose_near (pose, CVCL_MOTION_NONE, 0, 0);
  }
}

static void
test_repeatable (gconstpointer method)
{
  g_auto (Clip) clip = clip_render (160, 120);
  g_autoptr (GstCvclPose) expected = clip_track (&clip, method, "");

  for (gint i = 0; i < (g_test_thorough () ? 20 : 3); i++)
    assert_tracks_as (&clip, method, "", expected);
  if (setlocale (LC_ALL, "de_DE.UTF-8"))
    assert_tracks_as (&clip, method, "", expected);
  setlocale (LC_ALL, "C");
}

static void
test_steady_state (gconstpointer method)
{
  g_auto (Clip) clip = clip_render (160, 120);
  g_autoptr (TestTracker) tracker =
      test_tracker_new (TRUE, "method=%s " BRIEFLY, (const gchar *) method);

  gst_cvcl_pose_unref (clip_play (&clip, tracker));

  guint64 allocations = test_stat (test_context (), "allocations");
  for (gint i = 0; i < 4; i++)
    gst_cvcl_pose_unref (clip_play (&clip, tracker));
  g_assert_cmpuint (test_stat (test_context (), "allocations"), ==, allocations);
}

static void
test_method_changes (void)
{
  g_auto (Clip) clip = clip_render (160, 120);
  g_autoptr (TestTracker) tracker = test_tracker_new (TRUE, "method=dense");
  g_autoptr (GstCvclPose) before = clip_play (&clip, tracker);

  for (gint method = 1; method >= 0; method--) {
    g_object_set (tracker->element, "method", method, NULL);

    g_autoptr (GstCvclPose) after = test_tracker_push (tracker, &clip.frames[1]);
    test_assert_status (after, "ok");
    test_assert_pose_near (after, test_motion_of (before), 1e-9, 1e-9);
  }
}

static void
test_default_intrinsics (void)
{
  g_auto (Clip) clip = clip_render (160, 120);
  g_autoptr (TestTracker) unset = test_tracker_new (FALSE, "method=dense");
  g_autoptr (TestTracker) set = test_tracker_new (FALSE, "fx=131.25 fy=131.25 cx=79.5 cy=59.5");
  g_autoptr (GstCvclPose) guessed = clip_play (&clip, unset), given = clip_play (&clip, set);
  g_autoptr (GError) warning = test_tracker_pop (unset, GST_MESSAGE_WARNING);

  g_assert_true (test_poses_equal (guessed, given));
  test_assert_says (warning, "fx=131.25 fy=131.25 cx=79.5 cy=59.5");
  g_assert_null (test_tracker_pop (unset, GST_MESSAGE_WARNING));
  g_assert_null (test_tracker_pop (set, GST_MESSAGE_WARNING));
}

static void
assert_refused (const gchar *properties, GstSample *depth, GstSample *color, const gchar *text)
{
  g_autoptr (TestTracker) tracker = test_tracker_new (TRUE, "%s", properties);

  for (gint i = 0; i < 2; i++) {
    test_harness_push_at (tracker->depth, depth, i * GST_SECOND, GST_SECOND);
    g_assert_cmpint (test_harness_push_at (tracker->color, color, i * GST_SECOND, GST_SECOND), ==,
        GST_FLOW_ERROR);
  }

  g_autoptr (GError) error = test_tracker_pop (tracker, GST_MESSAGE_ERROR);
  test_assert_says (error, text);
  g_assert_null (test_tracker_pop (tracker, GST_MESSAGE_ERROR));
}

static void
test_refusals (void)
{
  g_auto (Clip) small = clip_render (64, 48), large = clip_render (80, 60);
  g_auto (Clip) huge = clip_render (16385, 1);
  const TestRgbd *frame = small.frames;
  g_autoptr (GstSample) cut_short = gst_sample_new (
      gst_sample_get_buffer (frame->depth), gst_sample_get_caps (large.frames->depth), NULL, NULL);

  assert_refused ("", frame->depth, large.frames->color, "64x48 but the colour frames are 80x60");
  assert_refused ("min-depth=2 max-depth=1", frame->depth, frame->color, "min-depth");
  assert_refused ("", cut_short, large.frames->color, "too little data");
  assert_refused ("", huge.frames->depth, huge.frames->color, "limit is 16384");
}

int
main (int argc, char **argv)
{
  static const struct {
    const gchar *name;
    GTestDataFunc run;
  } for_each_method[] = {
    { "layouts", test_layouts },
    { "color-formats", test_color_formats },
    { "holes", test_holes },
    { "size-changes", test_size_changes },
    { "repeatable", test_repeatable },
    { "steady-state", test_steady_state },
  };

  test_init (&argc, &argv);
  for (gsize i = 0; i < 2 * G_N_ELEMENTS (for_each_method); i++) {
    const gchar *method = i % 2 ? "landmarks" : "dense";
    g_autofree gchar *path = g_strdup_printf ("/%s/%s", method, for_each_method[i / 2].name);

    if (!test_is_brief_rerun () || for_each_method[i / 2].run != test_color_formats)
      g_test_add_data_func (path, method, for_each_method[i / 2].run);
  }
  g_test_add_func ("/both/random", test_random);
  g_test_add_func ("/both/method-changes", test_method_changes);
  g_test_add_func ("/both/default-intrinsics", test_default_intrinsics);
  g_test_add_func ("/both/refusals", test_refusals);
  return g_test_run ();
}
