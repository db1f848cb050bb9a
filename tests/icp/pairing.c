/* How cvclicp pairs two streams, pushed frame by frame from one thread. */
#include "icp/scene.h"

#define MS GST_MSECOND
#define NONE GST_CLOCK_TIME_NONE

/* The camera at a time in milliseconds: one step of the path every 100. */
static CvclMotion
camera_at (gint time)
{
  return test_scene_path (time / 100.0);
}

static GstFlowReturn
push_as (TestTracker *tracker, GstHarness *side, gint time, GstClockTime pts, GstClockTime duration)
{
  const TestScene scene = { TEST_SHAPE_ROOM, 128, 96, 1, 0, 0, 0 };
  g_auto (TestRgbd) frame = test_scene_render (&scene, camera_at (time));

  return test_harness_push_at (
      side, side == tracker->depth ? frame.depth : frame.color, pts, duration);
}

static void
push (TestTracker *tracker, GstHarness *side, gint time, gint period)
{
  g_assert_cmpint (push_as (tracker, side, time, time * MS, period * MS), ==, GST_FLOW_OK);
}

static void
push_both (TestTracker *tracker, gint time)
{
  push (tracker, tracker->depth, time, 40);
  push (tracker, tracker->color, time, 40);
}

/* Takes the output so far, as its times in milliseconds: with "d" for a depth frame, and "+" for a
 * pose. The pose must be that of about this time, counted from `origin`. */
static void
assert_output_from (TestTracker *tracker, gint origin, const gchar *expected)
{
  g_autoptr (GString) text = g_string_new (NULL);

  while (gst_harness_buffers_in_queue (tracker->depth) > 0) {
    g_autoptr (GstBuffer) frame = gst_harness_pull (tracker->depth);
    g_autoptr (GstCvclPose) pose = gst_buffer_get_cvcl_pose (frame, 0);
    gint time = GST_BUFFER_PTS_IS_VALID (frame) ? (gint) (GST_BUFFER_PTS (frame) / MS) : -1;

    g_string_append_printf (text, "%s%d%s%s", text->len ? " " : "", time,
        gst_buffer_get_size (frame) == 128 * 96 * 2 ? "d" : "", pose ? "+" : "");
    if (pose && time >= 0)
      test_assert_pose_near (
          pose, cvcl_motion_between (camera_at (origin), camera_at (time)), 3, 0.2);
  }
  g_assert_cmpstr (text->str, ==, expected);
}

static void
assert_output (TestTracker *tracker, const gchar *expected)
{
  assert_output_from (tracker, 0, expected);
}

static guint
count_events (TestTracker *tracker, GstEventType type)
{
  guint count = 0;

  while (gst_harness_events_in_queue (tracker->depth) > 0) {
    g_autoptr (GstEvent) event = gst_harness_pull_event (tracker->depth);

    count += GST_EVENT_TYPE (event) == type;
  }
  return count;
}

static void
end (GstHarness *side)
{
  g_assert_true (gst_harness_push_event (side, gst_event_new_eos ()));
}

static void
flush (GstHarness *side)
{
  g_assert_true (gst_harness_push_event (side, gst_event_new_flush_start ()));
  g_assert_true (gst_harness_push_event (side, gst_event_new_flush_stop (TRUE)));
}

static void
test_rates (void)
{
  static const struct {
    gint depth_period, color_period, color_delay;
    const gchar *output;
  } cases[] = {
    { 40, 40, 0, "0+ 40+ 80+ 120+ 160+ 200+" },
    { 40, 40, 7, "7+ 47+ 87+ 127+ 167+ 207+" },
    { 20, 80, 0, "0+ 80+ 160+" },
    { 80, 40, 0, "0+ 40 80+ 120 160+ 200" },
    { 30, 40, 0, "0+ 40+ 80+ 120+ 160+ 200+" },
  };

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++) {
    g_autoptr (TestTracker) tracker = test_tracker_new (TRUE, "qos=true");

    for (gint time = 0; time <= 220; time++) {
      if (time % cases[i].depth_period == 0)
        push (tracker, tracker->depth, time, cases[i].depth_period);
      if (time % cases[i].color_period == cases[i].color_delay)
        push (tracker, tracker->color, time, cases[i].color_period);
    }
    end (tracker->depth);
    end (tracker->color);
    assert_output (tracker, cases[i].output);
    g_assert_cmpuint (count_events (tracker, GST_EVENT_EOS), ==, 1);
  }
}

/* Between these colour frames the camera turns 12 degrees, so the depth frames must bridge it. */
static void
test_slow_color (void)
{
  g_autoptr (TestTracker) tracker = test_tracker_new (TRUE, "qos=true");

  for (gint time = 0; time <= 1200; time += 40) {
    push (tracker, tracker->depth, time, 40);
    if (time % 1200 == 0)
      push (tracker, tracker->color, time, 1200);
  }
  assert_output (tracker, "0+ 1200+");
}

static void
test_no_timestamps (void)
{
  g_autoptr (TestTracker) tracker = test_tracker_new (TRUE, "qos=true");

  for (gint i = 0; i < 6; i++)
    push_as (tracker, i < 3 ? tracker->depth : tracker->color, i % 3 * 40, NONE, NONE);
  assert_output (tracker, "-1+ -1+ -1+");
}

static void
test_running_time (void)
{
  g_autoptr (TestTracker) tracker = test_tracker_new (TRUE, "qos=true");
  GstSegment late;

  push_both (tracker, 0);
  gst_segment_init (&late, GST_FORMAT_TIME);
  late.start = 10 * GST_SECOND;
  gst_harness_push_event (tracker->depth, gst_event_new_segment (&late));
  push_as (tracker, tracker->depth, 40, late.start + 40 * MS, 40 * MS);
  push (tracker, tracker->color, 40, 40);
  assert_output (tracker, "0+ 40+");
}

static void
test_clocks_apart (void)
{
  g_autoptr (TestTracker) tracker = test_tracker_new (TRUE, "qos=true");

  push_as (tracker, tracker->depth, 0, 3600 * GST_SECOND, 40 * MS);
  for (gint i = 0; i < 100; i++)
    push (tracker, tracker->color, 40 * i, 40);
  g_assert_cmpuint (gst_harness_buffers_in_queue (tracker->depth), ==, 100);

  g_autoptr (GError) warning = test_tracker_pop (tracker, GST_MESSAGE_WARNING);
  test_assert_says (warning, "one clock");
}

static void
test_gaps (void)
{
  g_autoptr (TestTracker) tracker = test_tracker_new (TRUE, "qos=true");
  GstBuffer *empty = gst_buffer_new ();

  push_both (tracker, 0);
  push (tracker, tracker->color, 40, 40);
  assert_output (tracker, "0+");
  gst_harness_push_event (tracker->depth, gst_event_new_gap (40 * MS, 40 * MS));
  assert_output (tracker, "40");
  g_assert_cmpuint (count_events (tracker, GST_EVENT_GAP), ==, 0);

  /* More depth frames than a queue holds. */
  gst_harness_push_event (tracker->color, gst_event_new_gap (80 * MS, 400 * MS));
  for (gint time = 80; time < 480; time += 40)
    push (tracker, tracker->depth, time, 40);
  push_both (tracker, 480);
  g_assert_cmpuint (count_events (tracker, GST_EVENT_GAP), ==, 1);

  GST_BUFFER_FLAG_SET (empty, GST_BUFFER_FLAG_GAP);
  GST_BUFFER_PTS (empty) = 520 * MS;
  gst_harness_push (tracker->depth, empty);
  push (tracker, tracker->color, 520, 40);
  assert_output (tracker, "480+ 520");
}

static void
test_color_ends_early (void)
{
  g_autoptr (TestTracker) tracker = test_tracker_new (TRUE, "qos=true");

  push_both (tracker, 0);
  push (tracker, tracker->depth, 40, 40);
  end (tracker->color);
  push (tracker, tracker->depth, 80, 40);
  assert_output (tracker, "0+ 40d+ 80d+");
  g_assert_cmpuint (count_events (tracker, GST_EVENT_EOS), ==, 0);
  end (tracker->depth);
  g_assert_cmpuint (count_events (tracker, GST_EVENT_EOS), ==, 1);
}

static void
test_color_ends_for_good (void)
{
  g_autoptr (TestTracker) tracker = test_tracker_new (TRUE, "qos=true");

  gst_harness_set_sink_caps_str (tracker->depth, "video/x-raw,format=RGB");
  push_both (tracker, 0);
  end (tracker->color);
  g_assert_cmpint (push_as (tracker, tracker->depth, 40, 40 * MS, NONE), ==, GST_FLOW_EOS);
  end (tracker->depth);
  assert_output (tracker, "0+");
  g_assert_cmpuint (count_events (tracker, GST_EVENT_EOS), ==, 1);

  g_autoptr (GError) of_intrinsics = test_tracker_pop (tracker, GST_MESSAGE_WARNING);
  g_autoptr (GError) warning = test_tracker_pop (tracker, GST_MESSAGE_WARNING);
  test_assert_says (warning, "colour stream ended");
}

static void
test_depth_ends_early (void)
{
  g_autoptr (TestTracker) tracker = test_tracker_new (TRUE, "qos=true");

  push_both (tracker, 0);
  push (tracker, tracker->color, 40, 40);
  end (tracker->depth);
  push (tracker, tracker->color, 80, 40);
  assert_output (tracker, "0+ 40 80");
  g_assert_cmpuint (count_events (tracker, GST_EVENT_EOS), ==, 0);
  end (tracker->color);
  g_assert_cmpuint (count_events (tracker, GST_EVENT_EOS), ==, 1);
}

static void
test_no_data (void)
{
  for (gint with_color = 0; with_color < 2; with_color++) {
    g_autoptr (TestTracker) tracker = test_tracker_new (with_color, "qos=true");

    end (tracker->depth);
    if (with_color)
      end (tracker->color);
    g_assert_cmpuint (count_events (tracker, GST_EVENT_EOS), ==, 1);
  }
}

/* A flush drops what waits, and the next frame is the first camera; also of one stream, or after
 * EOS. */
static void
test_flushes (void)
{
  g_autoptr (TestTracker) tracker = test_tracker_new (TRUE, "qos=true");

  push_both (tracker, 0);
  push_both (tracker, 40);
  push (tracker, tracker->depth, 80, 40);
  assert_output (tracker, "0+ 40+");
  flush (tracker->depth);
  push_both (tracker, 200);
  push_both (tracker, 240);
  assert_output_from (tracker, 200, "200+ 240+");

  end (tracker->depth);
  end (tracker->color);
  flush (tracker->color);
  flush (tracker->depth);
  push_both (tracker, 0);
  push_both (tracker, 40);
  assert_output (tracker, "0+ 40+");
}

static void
test_color_comes_and_goes (void)
{
  g_autoptr (TestTracker) tracker = test_tracker_new (FALSE, "qos=true");

  push (tracker, tracker->depth, 0, 40);
  tracker->color = gst_harness_new_with_element (tracker->element, "color", NULL);
  push_both (tracker, 40);
  push (tracker, tracker->depth, 80, 40);

  g_autoptr (GstPad) pad = gst_element_get_static_pad (tracker->element, "color");
  gst_element_release_request_pad (tracker->element, pad);
  push (tracker, tracker->depth, 120, 40);
  assert_output (tracker, "0d+ 40+ 80d+ 120d+");
}

static void
test_interval (void)
{
  g_autoptr (TestTracker) tracker = test_tracker_new (TRUE, "interval=3");

  for (gint time = 0; time <= 160; time += 40)
    push_both (tracker, time);
  assert_output (tracker, "0+ 40 80 120+ 160");
}

static void
test_qos (void)
{
  for (gint qos = 0; qos < 2; qos++) {
    g_autoptr (TestTracker) tracker = test_tracker_new (TRUE, "qos=%d", qos);

    push_both (tracker, 0);
    gst_harness_push_upstream_event (
        tracker->depth, gst_event_new_qos (GST_QOS_TYPE_UNDERFLOW, 2, 100 * MS, 0));
    for (gint time = 40; time <= 120; time += 40)
      push_both (tracker, time);
    assert_output (tracker, qos ? "0+ 120+" : "0+ 40+ 80+ 120+");

    g_autoptr (GstMessage) message = gst_bus_pop_filtered (tracker->bus, GST_MESSAGE_QOS);
    g_assert_cmpint (message != NULL, ==, qos);
  }
}

/* The output shares its pixels with the input, which gains no meta. */
static void
test_shared_buffer (void)
{
  const TestScene scene = { TEST_SHAPE_ROOM, 128, 96, 1, 0, 0, 0 };
  g_auto (TestRgbd) frame = test_scene_render (&scene, CVCL_MOTION_NONE);
  g_autoptr (TestTracker) tracker = test_tracker_new (FALSE, "qos=true");
  GstBuffer *input = gst_sample_get_buffer (frame.depth);

  test_harness_use_caps (tracker->depth, gst_sample_get_caps (frame.depth));

  g_autoptr (GstBuffer) output = gst_harness_push_and_pull (tracker->depth, gst_buffer_ref (input));
  g_assert_nonnull (gst_buffer_get_meta (output, gst_cvcl_pose_meta_api_get_type ()));
  g_assert_null (gst_buffer_get_cvcl_pose (input, 0));
  g_assert_true (gst_buffer_peek_memory (output, 0) == gst_buffer_peek_memory (input, 0));
}

int
main (int argc, char **argv)
{
  test_init (&argc, &argv);
  g_test_add_func ("/pairing/rates", test_rates);
  g_test_add_func ("/pairing/slow-color", test_slow_color);
  g_test_add_func ("/pairing/no-timestamps", test_no_timestamps);
  g_test_add_func ("/pairing/running-time", test_running_time);
  g_test_add_func ("/pairing/clocks-apart", test_clocks_apart);
  g_test_add_func ("/pairing/gaps", test_gaps);
  g_test_add_func ("/pairing/color-ends-early", test_color_ends_early);
  g_test_add_func ("/pairing/color-ends-for-good", test_color_ends_for_good);
  g_test_add_func ("/pairing/depth-ends-early", test_depth_ends_early);
  g_test_add_func ("/pairing/no-data", test_no_data);
  g_test_add_func ("/pairing/flushes", test_flushes);
  g_test_add_func ("/pairing/color-comes-and-goes", test_color_comes_and_goes);
  g_test_add_func ("/pairing/interval", test_interval);
  g_test_add_func ("/pairing/qos", test_qos);
  g_test_add_func ("/pairing/shared-buffer", test_shared_buffer);
  return g_test_run ();
}
