#include "gstcvclregistration.h"

#include <math.h>
#include <string.h>

#include "vision/icp/landmarks.h"

/* Keeps squared millimetres far inside the range of a float. */
#define MAX_COORDINATE 1e9
/* An inlier is within this share of the fixed cloud's radius; a sparse cloud is allowed more. */
#define INLIER_SHARE 0.1
#define SPARSE_INLIER_SHARE 3.0

typedef struct {
  const guint8 *data;
  gsize count;
  guint channels;
} Cloud;

static gboolean
read_number (const GValue *value, gdouble max, gdouble *to)
{
  GValue number = G_VALUE_INIT;

  g_value_init (&number, G_TYPE_DOUBLE);
  if (G_VALUE_HOLDS_STRING (value) || !g_value_transform (value, &number))
    return FALSE;
  *to = g_value_get_double (&number);
  return *to >= 0 && *to <= max;
}

static gboolean
read_boolean (const GValue *value, gboolean *to)
{
  *to = G_VALUE_HOLDS_BOOLEAN (value) && g_value_get_boolean (value);
  return G_VALUE_HOLDS_BOOLEAN (value);
}

static gboolean
read_option (const gchar *name, const GValue *value, CvclIcpParams *params)
{
  if (g_str_equal (name, "max-iterations")) {
    gdouble count;

    return read_number (value, CVCL_ICP_MAX_ITERATIONS, &count) &&
        (params->max_iterations = (guint) count) == count;
  }
  if (g_str_equal (name, "solver")) {
    const gchar *solver = G_VALUE_HOLDS_STRING (value) ? g_value_get_string (value) : NULL;

    params->solver = g_strcmp0 (solver, "svd") == 0 ? CVCL_ICP_SOLVER_SVD : CVCL_ICP_SOLVER_POWER;
    return params->solver == CVCL_ICP_SOLVER_SVD || g_strcmp0 (solver, "power") == 0;
  }
  if (g_str_equal (name, "angle-threshold"))
    return read_number (value, 180, &params->angle_threshold);
  if (g_str_equal (name, "translation-threshold"))
    return read_number (value, MAX_COORDINATE, &params->translation_threshold);
  if (g_str_equal (name, "alpha"))
    return read_number (value, CVCL_ICP_MAX_ALPHA, &params->alpha);
  if (g_str_equal (name, "weighted"))
    return read_boolean (value, &params->weighted);
  return g_str_equal (name, "estimate-scale") && read_boolean (value, &params->estimate_scale);
}

static gboolean
read_options (const GstStructure *options, CvclIcpParams *params, GError **error)
{
  *params = (CvclIcpParams){ .angle_threshold = CVCL_ICP_DEFAULT_ANGLE_THRESHOLD,
    .translation_threshold = CVCL_ICP_DEFAULT_TRANSLATION_THRESHOLD,
    .alpha = CVCL_ICP_DEFAULT_ALPHA,
    .weighted = TRUE };
  for (gint i = 0; options && i < gst_structure_n_fields (options); i++) {
    const gchar *name = gst_structure_nth_field_name (options, i);

    if (!read_option (name, gst_structure_get_value (options, name), params))
      return cvcl_fail (error, SETTINGS,
          "The option \"%s\" is unknown or has a wrong value. Use max-iterations (0 to %d), "
          "angle-threshold (0 to 180), translation-threshold (0 or more), alpha (0 to %d), "
          "weighted "
          "and estimate-scale (true or false), or solver (power or svd).",
          name, CVCL_ICP_MAX_ITERATIONS, (gint) CVCL_ICP_MAX_ALPHA);
  }
  return TRUE;
}

/* FALSE for a point that is to be left out. The bytes need not be aligned. */
static gboolean
read_point (const Cloud *cloud, gsize index, float point[6])
{
  gboolean finite = TRUE;

  memset (point, 0, 6 * sizeof (float));
  memcpy (point, cloud->data + index * cloud->channels * sizeof (float),
      cloud->channels * sizeof (float));
  for (guint i = 0; i < 6; i++)
    finite &= isfinite (point[i]) != 0;
  return finite;
}

static gboolean
count_points (const Cloud *cloud, const gchar *name, gsize *present, GError **error)
{
  float point[6];

  *present = 0;
  for (gsize i = 0; i < cloud->count; i++) {
    if (!read_point (cloud, i, point))
      continue;
    ++*present;
    for (guint axis = 0; axis < 3; axis++) {
      if (fabsf (point[axis]) > MAX_COORDINATE || point[3 + axis] < 0 || point[3 + axis] > 1)
        return cvcl_fail (error, BAD_INPUT,
            "Point %" G_GSIZE_FORMAT " of the %s cloud is out of range. Give float32 positions "
            "within 1e9 metres of the origin, and colours from 0 to 1.",
            i, name);
    }
  }
  return TRUE;
}

/* Spreads the points evenly over the landmarks, so that a large cloud is sampled and a small one
 * leaves gaps. */
static CvclLandmark *
choose_landmarks (GBytes *bytes, guint channels, const gchar *name, GError **error)
{
  gsize size, present, seen = 0;
  Cloud cloud = { g_bytes_get_data (bytes, &size), 0, channels };
  float p[6];

  if ((channels != 3 && channels != 6) || size % (channels * sizeof (float)) != 0) {
    (void) cvcl_fail (error, BAD_INPUT,
        "The %s cloud has %" G_GSIZE_FORMAT " bytes and %u channels. Give whole points of 3 or 6 "
        "float32 values: x, y, z, and optionally red, green, blue.",
        name, size, channels);
    return NULL;
  }
  cloud.count = size / (channels * sizeof (float));
  if (!count_points (&cloud, name, &present, error))
    return NULL;

  CvclLandmark *landmarks = g_new0 (CvclLandmark, CVCL_LANDMARKS);
  for (gsize i = 0; i < cloud.count && seen < present; i++) {
    if (!read_point (&cloud, i, p))
      continue;

    CvclLandmark *landmark = &landmarks[(guint64) seen++ * CVCL_LANDMARKS / present];
    if (landmark->present == 0)
      *landmark = (CvclLandmark){ { p[0], p[1], p[2] }, 1, { p[3], p[4], p[5] }, 0 };
  }
  return landmarks;
}

/* Moves both clouds so that the fixed one's centre is the origin, where floats are most precise.
 * Returns that motion, and the distance within which a match is an inlier. */
static CvclMotion
centre_clouds (CvclLandmark *fixed, CvclLandmark *moving, gdouble *inlier_distance)
{
  CvclMotion centring = CVCL_MOTION_NONE;
  gdouble count = 0, radius2 = 0;

  for (guint i = 0; i < CVCL_LANDMARKS; i++)
    count += fixed[i].present;
  count = MAX (count, 1);
  for (guint axis = 0; axis < 3; axis++) {
    for (guint i = 0; i < CVCL_LANDMARKS; i++)
      centring.translation[axis] -= fixed[i].position[axis] / count;
    for (guint i = 0; i < CVCL_LANDMARKS; i++) {
      fixed[i].position[axis] = (float) (fixed[i].position[axis] + centring.translation[axis]);
      moving[i].position[axis] = (float) (moving[i].position[axis] + centring.translation[axis]);
      radius2 += fixed[i].present * pow (fixed[i].position[axis], 2) / count;
    }
  }
  *inlier_distance = sqrt (radius2) * MAX (INLIER_SHARE, SPARSE_INLIER_SHARE / sqrt (count));
  return centring;
}

static GstCvclPose *
register_landmarks (CvclBatch *batch, CvclLandmark *fixed, CvclLandmark *moving, gboolean has_color,
    const CvclIcpParams *params, GError **error)
{
  g_autoptr (CvclLandmarks) method = cvcl_landmarks_new (batch);
  CvclIcpView fixed_view = { 0 }, moving_view = { 0 };
  CvclIcpResult result;
  gdouble inlier_distance;
  CvclMotion centring = centre_clouds (fixed, moving, &inlier_distance), back = CVCL_MOTION_NONE;

  cvcl_landmarks_load_cloud (method, fixed, has_color, &fixed_view);
  cvcl_landmarks_load_cloud (method, moving, has_color, &moving_view);
  gboolean ok = cvcl_landmarks_register (
      method, &fixed_view, &moving_view, params, inlier_distance, &result, error);
  cvcl_icp_view_clear (&fixed_view);
  cvcl_icp_view_clear (&moving_view);
  if (!ok)
    return NULL;

  for (guint axis = 0; axis < 3; axis++)
    back.translation[axis] = -centring.translation[axis];
  CvclMotion motion = result.status == GST_CVCL_POSE_STATUS_LOST
      ? CVCL_MOTION_NONE
      : cvcl_motion_compose (back, cvcl_motion_compose (result.motion, centring));
  return cvcl_icp_result_to_pose (&result, &motion);
}

/**
 * gst_cvcl_register_clouds:
 * @context: the device to use
 * @fixed: the cloud that stays: @channels float32 values a point
 * @moving: the cloud to bring onto it, in the same layout
 * @channels: 3 for x, y, z in metres; 6 for those and red, green, blue from 0 to 1
 * @options: (nullable): any of `max-iterations`, `angle-threshold`, `translation-threshold`,
 *   `alpha`, `weighted`, `solver` (a string) and `estimate-scale`, as for the cvclicp element
 * @error: where to put an error
 *
 * Registers two point clouds by cvclicp's landmark method, starting from no motion. Points with a
 * value that is not finite are left out, and a cloud of more than 16384 is sampled evenly down to
 * that. Thread-safe.
 *
 * Returns: (transfer full): the pose that maps a moving point p to scale * rotation (p) +
 *   translation. If the clouds do not fit, its status is lost and it is no motion.
 */
GstCvclPose *
gst_cvcl_register_clouds (GstCvclContext *context, GBytes *fixed, GBytes *moving, guint channels,
    const GstStructure *options, GError **error)
{
  g_return_val_if_fail (GST_IS_CVCL_CONTEXT (context) && fixed && moving, NULL);

  CvclIcpParams params;
  if (!read_options (options, &params, error))
    return NULL;

  g_autofree CvclLandmark *stays = choose_landmarks (fixed, channels, "fixed", error);
  g_autofree CvclLandmark *moves =
      stays ? choose_landmarks (moving, channels, "moving", error) : NULL;
  g_autoptr (CvclBatch) batch = moves ? cvcl_batch_new (context, error) : NULL;

  return batch ? register_landmarks (batch, stays, moves, channels == 6, &params, error) : NULL;
}
