/* cvclicp in harnesses, and ways to compare its poses. */
#pragma once

#include "support/support.h"
#include "vision/icp/motion.h"

/* A depth frame, and its colour frame or NULL. */
typedef struct {
  GstSample *depth, *color;
} TestRgbd;

void test_rgbd_clear (TestRgbd *frame);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (TestRgbd, test_rgbd_clear)

typedef struct {
  GstElement *element;
  GstBus *bus;
  GstHarness *depth; /* also holds the output */
  GstHarness *color; /* NULL if not linked */
  guint64 frames;
} TestTracker;

/* The format gives the element's properties. It is already playing. */
TestTracker *test_tracker_new (gboolean with_color, const gchar *format, ...) G_GNUC_PRINTF (2, 3);
TestTracker *test_tracker_new_on (
    GstCvclContext *context, gboolean with_color, const gchar *properties);
void test_tracker_free (TestTracker *tracker);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (TestTracker, test_tracker_free)

/* Sends the caps, if they differ from the last, and a time segment if there is none. */
void test_harness_use_caps (GstHarness *harness, GstCaps *caps);

/* Pushes a copy of the frame with this timestamp and duration. */
GstFlowReturn test_harness_push_at (
    GstHarness *harness, GstSample *frame, GstClockTime pts, GstClockTime duration);

/* Pushes one frame of a stream of 30 a second, and returns its pose. The second takes its buffers,
 * and needs the caps to have been sent. */
GstCvclPose *test_tracker_push (TestTracker *tracker, const TestRgbd *frame);
GstCvclPose *test_tracker_push_buffers (TestTracker *tracker, GstBuffer *depth, GstBuffer *color);

/* The first error or warning on the bus, or NULL. */
GError *test_tracker_pop (TestTracker *tracker, GstMessageType type);

/* A turn about an axis of any length, then a shift. */
CvclMotion test_motion (gdouble degrees, const gdouble axis[3], const gdouble shift[3]);
CvclMotion test_motion_of (GstCvclPose *pose);
gdouble test_motion_millimetres (CvclMotion motion);
gdouble test_motion_degrees (CvclMotion motion);

/* Whether all that the two report has the same bits. */
gboolean test_poses_equal (GstCvclPose *a, GstCvclPose *b);

#define test_assert_status(pose, status) \
  g_assert_cmpstr (gst_cvcl_pose_status_get_name (gst_cvcl_pose_get_status (pose)), ==, status)

#define test_assert_pose_near(pose, truth, millimetres, degrees) \
  G_STMT_START \
  { \
    CvclMotion off = cvcl_motion_between (truth, test_motion_of (pose)); \
    g_test_message ( \
        "off by %.4f mm, %.5f degrees", test_motion_millimetres (off), test_motion_degrees (off)); \
    g_assert_cmpfloat (test_motion_millimetres (off), <=, millimetres); \
    g_assert_cmpfloat (test_motion_degrees (off), <=, degrees); \
  } \
  G_STMT_END
