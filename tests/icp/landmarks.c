/* The landmark method against its model, and the registration of point clouds. */
#include <math.h>

#include "icp/model.h"
#include "icp/scene.h"

static const gchar *const solvers[] = { "power", "svd" };

static void
test_equals_model (void)
{
  static const TestModel models[] = { { 100, TRUE, FALSE, 5 }, { 2000, FALSE, TRUE, 3 } };
  const TestScene scene = { TEST_SHAPE_ROOM, 640, 480, 1, 2, 2, 0 };
  g_auto (TestRgbd) first = test_scene_render (&scene, CVCL_MOTION_NONE);
  g_auto (TestRgbd) second = test_scene_render (&scene, test_scene_path (1));

  for (const TestModel *model = models; model < models + G_N_ELEMENTS (models); model++) {
    CvclMotion expected = test_model_register (model, &first, &second);

    for (gint solver = 0; solver < 2; solver++) {
      g_autoptr (TestTracker) tracker = test_tracker_new (TRUE,
          "method=landmarks solver=%s alpha=%d weighted=%d estimate-scale=%d max-iterations=%u",
          solvers[solver], (gint) model->alpha, model->weighted, model->estimate_scale,
          model->iterations);

      gst_cvcl_pose_unref (test_tracker_push (tracker, &first));

      g_autoptr (GstCvclPose) pose = test_tracker_push (tracker, &second);
      g_assert_cmpfloat (test_motion_millimetres (expected), >, 2);
      test_assert_pose_near (pose, expected, 0.02, 0.001);
      g_assert_cmpfloat_with_epsilon (gst_cvcl_pose_get_scale (pose), expected.scale, 1e-5);
    }
  }
}

typedef struct {
  guint count, channels;
  gdouble extent[3]; /* the box that the points fill, from `corner` */
  gdouble corner;
} Cloud;

/* The same points for any motion, each with a colour of its own. */
static GBytes *
make_cloud (Cloud cloud, CvclMotion motion)
{
  g_autoptr (GRand) rand = g_rand_new_with_seed (1);
  float *values = g_new (float, (gsize) cloud.count *cloud.channels);

  for (gsize i = 0; i < cloud.count; i++) {
    gdouble point[6];

    for (guint axis = 0; axis < 6; axis++)
      point[axis] = g_rand_double (rand);
    for (guint axis = 0; axis < 3; axis++)
      point[axis] = cloud.corner + point[axis] * cloud.extent[axis];
    cvcl_motion_apply (&motion, point, point);
    for (guint axis = 0; axis < cloud.channels; axis++)
      values[i * cloud.channels + axis] = (float) point[axis];
  }
  return g_bytes_new_take (values, sizeof (float) * cloud.count * cloud.channels);
}

static GstCvclPose *
register_bytes (GBytes *fixed, GBytes *moving, guint channels, const gchar *fields, GError **error)
{
  g_autofree gchar *text = g_strconcat ("options, ", fields, NULL);
  g_autoptr (GstStructure) options = fields ? gst_structure_from_string (text, NULL) : NULL;

  g_assert_true (options || !fields);
  return gst_cvcl_register_clouds (test_context (), fixed, moving, channels, options, error);
}

static GstCvclPose *
recover (Cloud cloud, CvclMotion motion, const gchar *options)
{
  g_autoptr (GBytes) fixed = make_cloud (cloud, motion);
  g_autoptr (GBytes) moving = make_cloud (cloud, CVCL_MOTION_NONE);
  g_autoptr (GError) error = NULL;
  GstCvclPose *pose = register_bytes (fixed, moving, cloud.channels, options, &error);

  g_assert_no_error (error);
  return pose;
}

/* The search is approximate, so a few points can stay matched to a neighbour 50 mm away. */
static void
test_known_similarity (void)
{
  CvclMotion motion = test_motion (4, (gdouble[]){ 1, -2, 3 }, (gdouble[]){ 0.02, 0.01, -0.015 });

  motion.scale = 1.03;
  for (gint variant = 0; variant < 4; variant++) {
    Cloud cloud = { 2000, variant % 2 ? 6 : 3, { 1, 0.7, 0.4 }, -0.3 };
    g_autofree gchar *options = g_strdup_printf ("estimate-scale=true, solver=%s, weighted=%s",
        solvers[variant / 2], variant ? "true" : "false");
    g_autoptr (GstCvclPose) pose = recover (cloud, motion, options);

    test_assert_status (pose, "ok");
    test_assert_pose_near (pose, motion, 1, 0.05);
    g_assert_cmpfloat_with_epsilon (gst_cvcl_pose_get_scale (pose), motion.scale, 1e-3);
    g_assert_cmpfloat (gst_cvcl_pose_get_rmse (pose), <, 0.005);
    g_assert_cmpuint (gst_cvcl_pose_get_iterations (pose), <, 40);
  }
}

/* With so much weight on colour the first matches are right, and one step makes the whole turn. */
static void
test_half_turns (void)
{
  static const gdouble angles[] = { 90, 179, 179.99, 180, 180.01 };
  static const gdouble axes[][3] = { { 1, 0, 0 }, { 0, 1, 0 }, { 0, 0, 1 }, { 1, -1, 0 },
    { 1, 2, -3 } };

  for (gsize i = 0; i < G_N_ELEMENTS (angles) * G_N_ELEMENTS (axes); i++) {
    Cloud cloud = { 200, 6, { 0.5, 0.3, i % 2 ? 0.2 : 0 }, 0 };
    CvclMotion motion = test_motion (angles[i % G_N_ELEMENTS (angles)],
        axes[i / G_N_ELEMENTS (angles)], (gdouble[]){ 0.1, 0.2, -0.1 });
    g_autoptr (GstCvclPose) power = recover (cloud, motion, "alpha=1e6, max-iterations=2");
    g_autoptr (GstCvclPose) svd =
        recover (cloud, motion, "alpha=1e6, max-iterations=2, solver=svd");

    test_assert_pose_near (power, motion, 0.01, 0.001);
    test_assert_pose_near (svd, test_motion_of (power), 0.01, 0.001);
  }
}

static void
test_cloud_sizes (void)
{
  static const guint counts[] = { 3, 17, 255, 257, 16384, 163840 };
  CvclMotion motion = test_motion (0.3, (gdouble[]){ 1, 1, 0 }, (gdouble[]){ 0.003, 0, 0.002 });

  for (gsize i = 0; i < G_N_ELEMENTS (counts); i++) {
    g_autoptr (GstCvclPose) pose = recover ((Cloud){ counts[i], 6, { 1, 1, 1 }, 0 }, motion, NULL);

    test_assert_status (pose, "ok");
    test_assert_pose_near (pose, motion, 0.01, 0.001);
  }
}

static void
test_far_from_origin (void)
{
  CvclMotion motion = test_motion (0, (gdouble[]){ 1, 0, 0 }, (gdouble[]){ 0.01, 0.02, 0 });
  g_autoptr (GstCvclPose) pose = recover ((Cloud){ 1000, 3, { 1, 1, 1 }, 2000 }, motion, NULL);
  CvclMotion found = test_motion_of (pose);
  gdouble centre[3] = { 2000.5, 2000.5, 2000.5 };

  test_assert_status (pose, "ok");
  cvcl_motion_apply (&found, centre, centre);
  for (gint i = 0; i < 3; i++)
    g_assert_cmpfloat_with_epsilon (centre[i], 2000.5 + motion.translation[i], 2e-4);
}

static void
test_poor_clouds (void)
{
  static const struct {
    Cloud cloud;
    const gchar *status;
  } cases[] = {
    { { 0, 3, { 1, 1, 1 }, 0 }, "lost" },
    { { 2, 3, { 1, 1, 1 }, 0 }, "lost" },
    { { 500, 3, { 0, 0, 0 }, 1 }, "lost" },
    { { 500, 6, { 1, 0, 0 }, 0 }, "degenerate" },
    { { 500, 3, { 1, 1, 0 }, 0 }, "degenerate" },
  };
  CvclMotion motion = test_motion (0, (gdouble[]){ 1, 0, 0 }, (gdouble[]){ 0, 0, 0.01 });

  for (gsize i = 0; i < 2 * G_N_ELEMENTS (cases); i++) {
    g_autoptr (GstCvclPose) pose =
        recover (cases[i / 2].cloud, motion, i % 2 ? "solver=svd" : "solver=power");
    gboolean lost = g_str_equal (cases[i / 2].status, "lost");

    test_assert_status (pose, cases[i / 2].status);
    test_assert_pose_near (pose, lost ? CVCL_MOTION_NONE : motion, 0.01, 0.001);
  }
}

static void
test_missing_points (void)
{
  Cloud cloud = { 600, 3, { 1, 1, 1 }, 0 };
  CvclMotion motion = test_motion (1, (gdouble[]){ 0, 1, 0 }, (gdouble[]){ 0.01, 0, 0 });
  g_autoptr (GBytes) fixed = make_cloud (cloud, motion);
  g_autoptr (GBytes) moving = make_cloud (cloud, CVCL_MOTION_NONE);
  float *values = (float *) g_bytes_get_data (moving, NULL);

  for (guint i = 0; i < 3 * cloud.count; i += 7)
    values[i] = i % 2 ? NAN : INFINITY;

  g_autoptr (GstCvclPose) pose = register_bytes (fixed, moving, 3, NULL, NULL);
  test_assert_pose_near (pose, motion, 1, 0.1);
}

static void
test_refusals (void)
{
  static const struct {
    guint channels;
    gsize size;
    const gchar *options, *text;
  } cases[] = {
    { 4, 48, NULL, "3 or 6" },
    { 0, 48, NULL, "3 or 6" },
    { 3, 46, NULL, "whole points" },
    { 6, 48, NULL, "colours from 0 to 1" },
    { 3, 48, "alfa=1", "\"alfa\"" },
    { 3, 48, "alpha=-1", "\"alpha\"" },
    { 3, 48, "alpha=high", "\"alpha\"" },
    { 3, 48, "solver=qr", "\"solver\"" },
    { 3, 48, "weighted=0.5", "\"weighted\"" },
    { 3, 48, "max-iterations=1001", "\"max-iterations\"" },
  };
  static const float values[12] = { 0, 1, 2, 255, 128, 0 };

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++) {
    g_autoptr (GBytes) cloud = g_bytes_new_static (values, cases[i].size);
    g_autoptr (GError) error = NULL;

    g_assert_null (register_bytes (cloud, cloud, cases[i].channels, cases[i].options, &error));
    test_assert_says (error, cases[i].text);
  }
}

int
main (int argc, char **argv)
{
  test_init (&argc, &argv);
  g_test_add_func ("/landmarks/equals-model", test_equals_model);
  g_test_add_func ("/clouds/known-similarity", test_known_similarity);
  if (!test_is_brief_rerun ())
    g_test_add_func ("/clouds/half-turns", test_half_turns);
  g_test_add_func ("/clouds/sizes", test_cloud_sizes);
  g_test_add_func ("/clouds/far-from-origin", test_far_from_origin);
  g_test_add_func ("/clouds/poor", test_poor_clouds);
  g_test_add_func ("/clouds/missing-points", test_missing_points);
  g_test_add_func ("/clouds/refusals", test_refusals);
  return g_test_run ();
}
