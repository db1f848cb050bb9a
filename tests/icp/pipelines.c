/* cvclicp in whole pipelines, where each stream has its own thread. */
#include <gst/app/gstappsink.h>

#include "support/support.h"

#define PATIENCE (120 * GST_SECOND)
#define DEPTH_CAPS "video/x-raw,format=GRAY16_LE,width=64,height=48"
#define COLOR_CAPS "video/x-raw,format=RGB,width=64,height=48"
/* A plain wall. */
#define DEPTH_SOURCE "videotestsrc pattern=solid-color foreground-color=0xff101010"

typedef struct {
  GstElement *pipeline, *icp, *sink;
} Run;

/* The first two give the elements before each pad, and the last those after. */
static Run
run_new (const gchar *depth, const gchar *color, const gchar *sink)
{
  g_autofree gchar *description = g_strdup_printf ("cvclicp name=icp ! %s name=sink  " DEPTH_SOURCE
                                                   " %s ! icp.depth  videotestsrc %s ! icp.color",
      sink, depth, color);
  g_autoptr (GstContext) context = gst_cvcl_context_to_gst_context (test_context ());
  g_autoptr (GError) error = NULL;
  GstElement *pipeline = gst_parse_launch (description, &error);

  g_assert_no_error (error);
  gst_element_set_context (pipeline, context);
  return (Run){ pipeline, gst_bin_get_by_name (GST_BIN (pipeline), "icp"),
    gst_bin_get_by_name (GST_BIN (pipeline), "sink") };
}

static void
run_clear (Run *run)
{
  g_autoptr (GstBus) bus = gst_element_get_bus (run->pipeline);

  g_assert_null (gst_bus_pop_filtered (bus, GST_MESSAGE_ERROR));
  gst_element_set_state (run->pipeline, GST_STATE_NULL);
  gst_object_unref (run->sink);
  gst_object_unref (run->icp);
  gst_object_unref (run->pipeline);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Run, run_clear)

static void
settle (Run *run, GstState state)
{
  gst_element_set_state (run->pipeline, state);
  g_assert_cmpint (
      gst_element_get_state (run->pipeline, NULL, NULL, PATIENCE), ==, GST_STATE_CHANGE_SUCCESS);
}

/* FALSE at the end of the stream. */
static gboolean
pull (Run *run, GstClockTime *pts, gboolean *has_pose)
{
  g_autoptr (GstSample) sample = gst_app_sink_try_pull_sample (GST_APP_SINK (run->sink), PATIENCE);

  if (!sample) {
    g_assert_true (gst_app_sink_is_eos (GST_APP_SINK (run->sink)));
    return FALSE;
  }

  GstBuffer *frame = gst_sample_get_buffer (sample);
  *pts = GST_BUFFER_PTS (frame);
  *has_pose = gst_buffer_get_meta (frame, gst_cvcl_pose_meta_api_get_type ()) != NULL;
  return TRUE;
}

static void
test_rates_and_lengths (void)
{
  static const struct {
    gint depth_rate, depth_frames, color_rate, color_frames;
    guint frames, poses;
  } cases[] = {
    { 30, 60, 30, 60, 60, 60 },
    { 30, 59, 15, 30, 30, 30 },
    { 10, 20, 60, 120, 120, 20 },
    { 30, 60, 25, 50, 50, 50 },
    { 30, 60, 30, 5, 60, 60 },
    { 30, 5, 30, 60, 60, 5 },
    { 30, 20, 30, 0, 20, 20 },
    { 0, 1, 0, 1, 1, 1 },
  };

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++) {
    g_autofree gchar *depth = g_strdup_printf ("num-buffers=%d ! " DEPTH_CAPS ",framerate=%d/1",
        cases[i].depth_frames, cases[i].depth_rate);
    g_autofree gchar *color = g_strdup_printf ("num-buffers=%d ! " COLOR_CAPS ",framerate=%d/1",
        cases[i].color_frames, cases[i].color_rate);
    g_auto (Run) run = run_new (depth, color, "appsink sync=false");
    guint frames = 0, poses = 0;
    GstClockTime pts;
    gboolean has_pose;

    settle (&run, GST_STATE_PLAYING);
    for (; pull (&run, &pts, &has_pose); frames++)
      poses += has_pose;
    g_assert_cmpuint (frames, ==, cases[i].frames);
    g_assert_cmpuint (poses, ==, cases[i].poses);
  }
}

/* A frame from before a seek that met one from after it would leave frames without a pose. */
static void
test_seeks (void)
{
  g_auto (Run) run = run_new ("! " DEPTH_CAPS ",framerate=25/1 ! queue",
      "! " COLOR_CAPS ",framerate=25/1", "appsink sync=false max-buffers=1");
  g_autoptr (GRand) rand = g_rand_new_with_seed (1);
  GstClockTime pts;
  gboolean has_pose;

  for (gint round = 0; round < (g_test_thorough () ? 1000 : 30); round++) {
    GstClockTime start = g_rand_int_range (rand, 0, 100) * GST_SECOND;

    settle (&run, round % 2 ? GST_STATE_PAUSED : GST_STATE_PLAYING);
    g_assert_true (gst_element_seek (run.pipeline, 1, GST_FORMAT_TIME, GST_SEEK_FLAG_FLUSH,
        GST_SEEK_TYPE_SET, start, GST_SEEK_TYPE_SET, start + GST_SECOND));
    settle (&run, GST_STATE_PLAYING);
    /* Every third round plays to the end. */
    for (gint i = 0; (i < 12 || round % 3 == 0) && pull (&run, &pts, &has_pose); i++) {
      g_assert_cmpuint (pts, ==, start + i * GST_SECOND / 25);
      g_assert_true (has_pose);
    }
  }
}

static void
test_state_changes (void)
{
  static const GstState stops[] = { GST_STATE_NULL, GST_STATE_READY, GST_STATE_PAUSED };
  g_auto (Run) run =
      run_new ("! " DEPTH_CAPS, "! " COLOR_CAPS, "appsink sync=false max-buffers=20");
  GstClockTime pts;
  gboolean has_pose;

  for (gint round = 0; round < (g_test_thorough () ? 500 : 24); round++) {
    gst_element_set_state (run.pipeline, GST_STATE_PLAYING);
    for (gint i = 0; i < round % 4; i++) {
      g_assert_true (pull (&run, &pts, &has_pose) && has_pose);
      g_object_set (run.icp, "fx", 50.0 + i, "max-iterations", i, NULL);
    }
    /* Any pipeline of GStreamer 1.22 can stall if it is paused on its way to PLAYING. */
    if (stops[round % 3] == GST_STATE_PAUSED) {
      settle (&run, GST_STATE_PLAYING);
      settle (&run, GST_STATE_PAUSED);
    }
    g_assert_cmpint (
        gst_element_set_state (run.pipeline, stops[round % 3]), !=, GST_STATE_CHANGE_FAILURE);
  }
  /* This also drops the error that a source posts if its first events meet a stopping filter. */
  settle (&run, GST_STATE_NULL);
}

static void
set_valve (Run *run, gboolean drop)
{
  g_autoptr (GstElement) valve = gst_bin_get_by_name (GST_BIN (run->pipeline), "valve");

  g_object_set (valve, "drop", drop, NULL);
}

static void
pull_until (Run *run, gboolean wanted)
{
  GstClockTime pts;
  gboolean has_pose;

  for (gint in_a_row = 0, all = 0; in_a_row < 10; all++) {
    g_assert_cmpint (all, <, 2000);
    g_assert_true (pull (run, &pts, &has_pose));
    in_a_row = has_pose == wanted ? in_a_row + 1 : 0;
  }
}

static void
test_live_depth_stalls (void)
{
  g_auto (Run) run = run_new ("is-live=true ! " DEPTH_CAPS ",framerate=60/1 ! valve name=valve",
      "is-live=true ! " COLOR_CAPS ",framerate=60/1", "appsink sync=false");
  g_autoptr (GstQuery) query = gst_query_new_latency ();
  GstClockTime latency;

  settle (&run, GST_STATE_PLAYING);
  pull_until (&run, TRUE);
  set_valve (&run, TRUE);
  pull_until (&run, FALSE);
  set_valve (&run, FALSE);
  pull_until (&run, TRUE);

  g_assert_true (gst_element_query (run.icp, query));
  gst_query_parse_latency (query, NULL, &latency, NULL);
  g_assert_cmpuint (latency / GST_MSECOND, ==, 1500 / 60);
}

/* The depth source must not be held up meanwhile: it has to reach its end. */
static void
test_live_color_stalls (void)
{
  g_auto (Run) run = run_new ("is-live=true num-buffers=40 ! " DEPTH_CAPS ",framerate=60/1",
      "is-live=true ! " COLOR_CAPS ",framerate=60/1 ! valve name=valve drop=true",
      "appsink sync=false async=false");
  g_autoptr (GstPad) depth = gst_element_get_static_pad (run.icp, "depth");

  settle (&run, GST_STATE_PLAYING);
  for (gint i = 0; !GST_PAD_IS_EOS (depth); i++) {
    g_assert_cmpint (i, <, 6000);
    g_usleep (20000);
  }
  set_valve (&run, FALSE);
  pull_until (&run, FALSE);
}

/* Downstream takes 50 ms a frame, three frame periods. */
static void
test_live_overload (void)
{
  g_auto (Run) run = run_new ("is-live=true num-buffers=90 ! " DEPTH_CAPS ",framerate=60/1",
      "is-live=true num-buffers=90 ! " COLOR_CAPS ",framerate=60/1",
      "identity sleep-time=50000 ! appsink qos=true");
  guint frames = 0;
  GstClockTime pts;
  gboolean has_pose;

  settle (&run, GST_STATE_PLAYING);
  while (pull (&run, &pts, &has_pose))
    frames++;
  g_assert_cmpuint (frames, >, 0);
  g_assert_cmpuint (frames, <, 60);
}

static void
test_negotiation (void)
{
  g_autoptr (GError) mismatch =
      test_launch ("cvclicp name=icp ! fakesink  videotestsrc ! " DEPTH_CAPS
                   " ! icp.depth  videotestsrc ! icp.color");
  g_autoptr (GError) no_device = test_launch ("videotestsrc ! cvclicp device=abacus ! fakesink");
  g_autoptr (GError) depth_only = test_launch (
      "videotestsrc num-buffers=2 ! cvclicp ! video/x-raw,format=GRAY16_BE,width=64 ! fakesink");
  g_autoptr (GError) color_out =
      test_launch ("videotestsrc num-buffers=2 ! " DEPTH_CAPS " ! cvclicp name=icp ! " COLOR_CAPS
                   " ! fakesink  videotestsrc num-buffers=2 ! icp.color");
  g_autoptr (GError) one_thread =
      test_launch ("videotestsrc num-buffers=20 ! " DEPTH_CAPS
                   ",interlace-mode=interleaved ! tee name=t ! cvclicp "
                   "name=icp ! fakesink  t. ! videoconvert ! video/x-raw,format=RGB ! icp.color");

  test_assert_says (mismatch, "must be the same size");
  test_assert_says (no_device, "abacus");
  g_assert_no_error (depth_only);
  g_assert_no_error (color_out);
  g_assert_no_error (one_thread);
}

int
main (int argc, char **argv)
{
  test_init (&argc, &argv);
  g_test_add_func ("/pipelines/rates-and-lengths", test_rates_and_lengths);
  g_test_add_func ("/pipelines/seeks", test_seeks);
  g_test_add_func ("/pipelines/state-changes", test_state_changes);
  g_test_add_func ("/pipelines/live-depth-stalls", test_live_depth_stalls);
  g_test_add_func ("/pipelines/live-color-stalls", test_live_color_stalls);
  g_test_add_func ("/pipelines/live-overload", test_live_overload);
  g_test_add_func ("/pipelines/negotiation", test_negotiation);
  return g_test_run ();
}
