#include "icp/recording.h"

#include <math.h>

#define GAP 10

static gchar **
read_lines (const gchar *folder, const gchar *name)
{
  g_autofree gchar *path = g_build_filename (folder, name, NULL);
  g_autofree gchar *text = NULL;

  g_assert_true (g_file_get_contents (path, &text, NULL, NULL));
  return g_strsplit (g_strstrip (text), "\n", -1);
}

static void
add_frame (TestRecording *recording, gchar *line)
{
  guint index = recording->frames->len;
  g_autofree gchar *depth = g_strdup_printf ("%s/depth/%03u.png", recording->folder, index);
  g_autofree gchar *color = g_strdup_printf ("%s/color/%03u.jpg", recording->folder, index);
  TestRgbd frame = { test_frame_load (depth, GST_VIDEO_FORMAT_GRAY16_BE),
    test_frame_load (color, GST_VIDEO_FORMAT_RGB) };
  gdouble v[8];

  for (guint i = 0; i < G_N_ELEMENTS (v); i++)
    v[i] = g_ascii_strtod (line, &line);

  CvclMotion truth = cvcl_motion_compose (
      CVCL_MOTION_NONE, (CvclMotion){ { v[4], v[5], v[6], v[7] }, { v[1], v[2], v[3] }, 1 });
  g_array_append_val (recording->frames, frame);
  g_array_append_val (recording->truth, truth);
}

TestRecording *
test_recording_load (const gchar *name)
{
  g_autofree gchar *relative = g_build_filename ("rgbd", name, NULL);
  gchar *folder = test_data_path (relative);

  if (!folder)
    return NULL;

  g_auto (GStrv) camera = read_lines (folder, "camera.txt");
  g_auto (GStrv) k = g_strsplit (camera[0], " ", -1);
  g_auto (GStrv) poses = read_lines (folder, "groundtruth.txt");
  TestRecording *recording = g_new0 (TestRecording, 1);

  g_assert_cmpuint (g_strv_length (k), ==, 5);
  recording->folder = folder;
  recording->properties =
      g_strdup_printf ("fx=%s fy=%s cx=%s cy=%s depth-scale=%s", k[0], k[1], k[2], k[3], k[4]);
  recording->frames = g_array_new (FALSE, FALSE, sizeof (TestRgbd));
  recording->truth = g_array_new (FALSE, FALSE, sizeof (CvclMotion));
  g_array_set_clear_func (recording->frames, (GDestroyNotify) test_rgbd_clear);
  for (gchar **line = poses; *line; line++) {
    if (**line != '#')
      add_frame (recording, *line);
  }
  return recording;
}

void
test_recording_free (TestRecording *recording)
{
  g_free (recording->folder);
  g_free (recording->properties);
  g_array_unref (recording->frames);
  g_array_unref (recording->truth);
  g_free (recording);
}

TestAccuracy
test_recording_track (const TestRecording *recording, gboolean with_color, const gchar *properties)
{
  g_autoptr (TestTracker) tracker =
      test_tracker_new (with_color, "%s %s", recording->properties, properties);
  const CvclMotion *truth = &g_array_index (recording->truth, CvclMotion, 0);
  guint count = recording->frames->len;
  g_autofree CvclMotion *found = g_new0 (CvclMotion, count);
  TestAccuracy accuracy = { 0 };

  for (guint i = 0; i < count; i++) {
    g_autoptr (GstCvclPose) pose =
        test_tracker_push (tracker, &g_array_index (recording->frames, TestRgbd, i));

    found[i] = test_motion_of (pose);
    accuracy.lost += gst_cvcl_pose_get_status (pose) == GST_CVCL_POSE_STATUS_LOST;
    accuracy.degenerate += gst_cvcl_pose_get_status (pose) == GST_CVCL_POSE_STATUS_DEGENERATE;
    accuracy.iterations += i > 0 ? gst_cvcl_pose_get_iterations (pose) / (count - 1.0) : 0;
    if (i < GAP)
      continue;

    CvclMotion error = test_motion_between (test_motion_between (truth[i - GAP], truth[i]),
        test_motion_between (found[i - GAP], found[i]));
    accuracy.millimetres += pow (test_motion_millimetres (error), 2) / (count - GAP);
    accuracy.degrees += pow (test_motion_degrees (error), 2) / (count - GAP);
  }
  accuracy.millimetres = sqrt (accuracy.millimetres);
  accuracy.degrees = sqrt (accuracy.degrees);
  return accuracy;
}
