/* A recorded sequence under CVCL_DATA/rgbd, with its calibration and true poses. */
#pragma once

#include "icp/tracker.h"

typedef struct {
  gchar *folder;
  gchar *properties; /* the intrinsics and depth scale, for the element */
  GArray *frames; /* of TestRgbd: GRAY16 and RGB */
  GArray *truth; /* of CvclMotion */
} TestRecording;

/* NULL, with a running test skipped, if the data is absent. */
TestRecording *test_recording_load (const gchar *name);
void test_recording_free (TestRecording *recording);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (TestRecording, test_recording_free)

#define TEST_FRAME(recording, i) (&g_array_index ((recording)->frames, TestRgbd, i))
#define TEST_TRUTH(recording, i) g_array_index ((recording)->truth, CvclMotion, i)

typedef struct {
  gdouble millimetres, degrees; /* the RMS error of the motion over gaps of ten frames */
  gdouble absolute; /* the RMS error of the positions after a rigid alignment, in millimetres */
  gdouble iterations; /* a frame */
  guint lost, degenerate;
} TestAccuracy;

/* Tracks every `step`th frame. */
TestAccuracy test_recording_track (
    const TestRecording *recording, guint step, gboolean with_color, const gchar *properties);
