#include "icp/tracker.h"

#include <math.h>

void
test_rgbd_clear (TestRgbd *frame)
{
  g_clear_pointer (&frame->depth, gst_sample_unref);
  g_clear_pointer (&frame->color, gst_sample_unref);
}

TestTracker *
test_tracker_new_on (GstCvclContext *context, gboolean with_color, const gchar *properties)
{
  g_autofree gchar *description = g_strconcat ("cvclicp ", properties, NULL);
  g_autoptr (GstContext) wrapped = gst_cvcl_context_to_gst_context (context);
  g_autoptr (GError) error = NULL;
  TestTracker *tracker = g_new0 (TestTracker, 1);

  tracker->element = gst_object_ref_sink (gst_parse_launch (description, &error));
  g_assert_no_error (error);
  tracker->bus = gst_bus_new ();
  gst_element_set_bus (tracker->element, tracker->bus);
  gst_element_set_context (tracker->element, wrapped);
  tracker->depth = gst_harness_new_with_element (tracker->element, "depth", "src");
  if (with_color)
    tracker->color = gst_harness_new_with_element (tracker->element, "color", NULL);
  return tracker;
}

TestTracker *
test_tracker_new (gboolean with_color, const gchar *format, ...)
{
  va_list args;
  va_start (args, format);
  g_autofree gchar *properties = g_strdup_vprintf (format, args);
  va_end (args);
  return test_tracker_new_on (test_context (), with_color, properties);
}

void
test_tracker_free (TestTracker *tracker)
{
  gst_bus_set_flushing (tracker->bus, TRUE);
  g_clear_pointer (&tracker->color, gst_harness_teardown);
  gst_harness_teardown (tracker->depth);
  gst_object_unref (tracker->element);
  gst_object_unref (tracker->bus);
  g_free (tracker);
}

void
test_harness_use_caps (GstHarness *harness, GstCaps *caps)
{
  g_autoptr (GstCaps) current = gst_pad_get_current_caps (harness->srcpad);
  g_autoptr (GstEvent) segment = gst_pad_get_sticky_event (harness->srcpad, GST_EVENT_SEGMENT, 0);

  if (!current || !segment || !gst_caps_is_equal (current, caps))
    gst_harness_set_src_caps (harness, gst_caps_ref (caps));
}

static GstFlowReturn
push_at (GstHarness *harness, GstBuffer *buffer, GstClockTime pts, GstClockTime duration)
{
  GST_BUFFER_PTS (buffer) = pts;
  GST_BUFFER_DURATION (buffer) = duration;
  return gst_harness_push (harness, buffer);
}

static GstBuffer *
prepare (GstHarness *harness, GstSample *frame)
{
  test_harness_use_caps (harness, gst_sample_get_caps (frame));
  return gst_buffer_copy (gst_sample_get_buffer (frame));
}

GstFlowReturn
test_harness_push_at (
    GstHarness *harness, GstSample *frame, GstClockTime pts, GstClockTime duration)
{
  return push_at (harness, prepare (harness, frame), pts, duration);
}

GstCvclPose *
test_tracker_push_buffers (TestTracker *tracker, GstBuffer *depth, GstBuffer *color)
{
  GstClockTime pts = tracker->frames++ * GST_SECOND / 30;
  GstFlowReturn flow = push_at (tracker->depth, depth, pts, GST_SECOND / 30);

  if (color)
    flow = push_at (tracker->color, color, pts, GST_SECOND / 30);
  if (flow != GST_FLOW_OK) {
    g_autoptr (GError) error = test_tracker_pop (tracker, GST_MESSAGE_ERROR);

    g_error ("the push gave %s: %s", gst_flow_get_name (flow), error ? error->message : "no error");
  }

  g_autoptr (GstBuffer) output = gst_harness_try_pull (tracker->depth);
  g_assert_nonnull (output);
  return gst_buffer_get_cvcl_pose (output, 0);
}

GstCvclPose *
test_tracker_push (TestTracker *tracker, const TestRgbd *frame)
{
  return test_tracker_push_buffers (tracker, prepare (tracker->depth, frame->depth),
      tracker->color ? prepare (tracker->color, frame->color) : NULL);
}

GError *
test_tracker_pop (TestTracker *tracker, GstMessageType type)
{
  g_autoptr (GstMessage) message = gst_bus_pop_filtered (tracker->bus, type);
  GError *error = NULL;

  if (message)
    (type == GST_MESSAGE_ERROR ? gst_message_parse_error : gst_message_parse_warning) (
        message, &error, NULL);
  return error;
}

static gdouble
length (const gdouble v[3])
{
  return sqrt (v[0] * v[0] + v[1] * v[1] + v[2] * v[2]);
}

CvclMotion
test_motion (gdouble degrees, const gdouble axis[3], const gdouble shift[3])
{
  gdouble half = degrees * G_PI / 360, s = sin (half) / length (axis);

  return (CvclMotion){ { s * axis[0], s * axis[1], s * axis[2], cos (half) },
    { shift[0], shift[1], shift[2] }, 1 };
}

CvclMotion
test_motion_of (GstCvclPose *pose)
{
  const gdouble *q = gst_cvcl_pose_get_rotation (pose), *t = gst_cvcl_pose_get_translation (pose);

  return (CvclMotion){ { q[0], q[1], q[2], q[3] }, { t[0], t[1], t[2] },
    gst_cvcl_pose_get_scale (pose) };
}

gdouble
test_motion_millimetres (CvclMotion motion)
{
  return 1000 * length (motion.translation);
}

gdouble
test_motion_degrees (CvclMotion motion)
{
  return cvcl_motion_get_angle (&motion) * 180 / G_PI;
}

gboolean
test_poses_equal (GstCvclPose *a, GstCvclPose *b)
{
  CvclMotion first = test_motion_of (a), second = test_motion_of (b);
  gboolean equal = first.scale == second.scale &&
      gst_cvcl_pose_get_status (a) == gst_cvcl_pose_get_status (b) &&
      gst_cvcl_pose_get_rmse (a) == gst_cvcl_pose_get_rmse (b) &&
      gst_cvcl_pose_get_inlier_ratio (a) == gst_cvcl_pose_get_inlier_ratio (b) &&
      gst_cvcl_pose_get_iterations (a) == gst_cvcl_pose_get_iterations (b);

  for (gint i = 0; i < 4; i++)
    equal &= first.rotation[i] == second.rotation[i] &&
        first.translation[i % 3] == second.translation[i % 3];
  return equal;
}
