#include "icp/recording.h"

#include <math.h>

#include "icp/model.h"

#define GAP 10

static gchar **
read_lines (const gchar *folder, const gchar *name)
{
  g_autofree gchar *path = g_build_filename (folder, name, NULL);
  g_autofree gchar *text = NULL;

  g_assert_true (g_file_get_contents (path, &text, NULL, NULL));
  return g_strsplit (g_strstrip (text), "\n", -1);
}

static gint
compare_paths (gconstpointer a, gconstpointer b)
{
  return strcmp (*(const gchar *const *) a, *(const gchar *const *) b);
}

/* NULL if there is no such folder. */
static GPtrArray *
list_paths (const gchar *folder, const gchar *name)
{
  g_autofree gchar *path = g_build_filename (folder, name, NULL);
  g_autoptr (GDir) dir = g_dir_open (path, 0, NULL);
  GPtrArray *paths = dir ? g_ptr_array_new_with_free_func (g_free) : NULL;

  for (const gchar *entry; dir && (entry = g_dir_read_name (dir));)
    g_ptr_array_add (paths, g_build_filename (path, entry, NULL));
  if (paths)
    g_ptr_array_sort (paths, compare_paths);
  return paths;
}

static gdouble
parse_pose (gchar *line, CvclMotion *pose)
{
  gdouble v[8];

  for (guint i = 0; i < G_N_ELEMENTS (v); i++)
    v[i] = g_ascii_strtod (line, &line);
  *pose = cvcl_motion_compose (
      CVCL_MOTION_NONE, (CvclMotion){ { v[4], v[5], v[6], v[7] }, { v[1], v[2], v[3] }, 1 });
  return v[0];
}

/* The pose at a frame number or time. `lines` moves on to the last one that is not later. */
static CvclMotion
find_truth (gchar ***lines, gdouble stamp)
{
  CvclMotion before, after;

  if (!**lines)
    g_error ("the recording has no poses");
  /* A comment reads as time 0. */
  while ((*lines)[1] && g_ascii_strtod ((*lines)[1], NULL) <= stamp)
    ++*lines;

  gdouble start = parse_pose (**lines, &before);
  if (!(*lines)[1])
    return before;

  gdouble share = (stamp - start) / (parse_pose ((*lines)[1], &after) - start);
  return cvcl_motion_compose (
      before, cvcl_motion_stretch (cvcl_motion_between (before, after), share));
}

static void
add_frames (TestRecording *recording, gchar **poses)
{
  g_autoptr (GPtrArray) depths = list_paths (recording->folder, "depth");
  g_autoptr (GPtrArray) colors = list_paths (recording->folder, "color");

  colors = colors ? colors : list_paths (recording->folder, "rgb");
  g_assert_true (depths && colors && depths->len == colors->len);
  for (guint i = 0; i < depths->len; i++) {
    g_autofree gchar *name = g_path_get_basename (depths->pdata[i]);
    TestRgbd frame = { test_frame_load (depths->pdata[i], GST_VIDEO_FORMAT_GRAY16_BE),
      test_frame_load (colors->pdata[i], GST_VIDEO_FORMAT_RGB) };
    CvclMotion truth = find_truth (&poses, g_ascii_strtod (name, NULL));

    g_array_append_val (recording->frames, frame);
    g_array_append_val (recording->truth, truth);
  }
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
  add_frames (recording, poses);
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

static gdouble
absolute_error (const CvclMotion *found, const CvclMotion *truth, guint count)
{
  g_autofree TestPair *pairs = g_new (TestPair, count);
  gdouble total = 0;

  for (guint i = 0; i < count; i++) {
    memcpy (pairs[i].m, found[i].translation, sizeof pairs[i].m);
    memcpy (pairs[i].f, truth[i].translation, sizeof pairs[i].f);
    pairs[i].weight = 1;
  }

  CvclMotion fit = test_model_fit (pairs, count, FALSE);
  for (guint i = 0; i < count; i++)
    total += pow (test_motion_millimetres (
                      cvcl_motion_between (truth[i], cvcl_motion_compose (fit, found[i]))),
        2);
  return sqrt (total / count);
}

TestAccuracy
test_recording_track (
    const TestRecording *recording, guint step, gboolean with_color, const gchar *properties)
{
  g_autoptr (TestTracker) tracker =
      test_tracker_new (with_color, "%s %s", recording->properties, properties);
  guint count = (recording->frames->len + step - 1) / step;
  g_autofree CvclMotion *truth = g_new0 (CvclMotion, count);
  g_autofree CvclMotion *found = g_new0 (CvclMotion, count);
  TestAccuracy accuracy = { 0 };

  for (guint i = 0; i < count; i++) {
    g_autoptr (GstCvclPose) pose = test_tracker_push (tracker, TEST_FRAME (recording, i * step));

    truth[i] = TEST_TRUTH (recording, i * step);
    found[i] = test_motion_of (pose);
    accuracy.lost += gst_cvcl_pose_get_status (pose) == GST_CVCL_POSE_STATUS_LOST;
    accuracy.degenerate += gst_cvcl_pose_get_status (pose) == GST_CVCL_POSE_STATUS_DEGENERATE;
    accuracy.iterations += i > 0 ? gst_cvcl_pose_get_iterations (pose) / (count - 1.0) : 0;
    if (i < GAP)
      continue;

    CvclMotion error = cvcl_motion_between (cvcl_motion_between (truth[i - GAP], truth[i]),
        cvcl_motion_between (found[i - GAP], found[i]));
    accuracy.millimetres += pow (test_motion_millimetres (error), 2) / (count - GAP);
    accuracy.degrees += pow (test_motion_degrees (error), 2) / (count - GAP);
  }
  accuracy.millimetres = sqrt (accuracy.millimetres);
  accuracy.degrees = sqrt (accuracy.degrees);
  accuracy.absolute = absolute_error (found, truth, count);
  return accuracy;
}
