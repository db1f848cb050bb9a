#include "gstcvclregistration.h"

#include <math.h>
#include <string.h>

#include "vision/icp/landmarks.h"

/* Keeps squared millimetres far inside the range of a float. */
#define MAX_COORDINATE 1e9
/* An inlier is within this share of the fixed cloud's radius; a sparse cloud is allowed more. */
#define INLIER_SHARE 0.1
#define SPARSE_INLIER_SHARE 3.0
/* Planes are fitted within a list of the search, which should therefore hold so many points. */
#define POINTS_A_LIST 64
/* Unless the caller sets a limit, a first pass to planes rejects pairs beyond so many times the
 * inliers' distance, and a second all but the inliers. */
#define WIDE_LIMIT 4.0

typedef struct {
  const guint8 *data;
  gsize count, present;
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
read_count (const GValue *value, guint min, guint max, guint *to)
{
  gdouble count;

  return read_number (value, max, &count) && (*to = (guint) count) == count && *to >= min;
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
  if (g_str_equal (name, "max-iterations"))
    return read_count (value, 0, CVCL_ICP_MAX_ITERATIONS, &params->max_iterations);
  if (g_str_equal (name, "landmarks"))
    return read_count (value, CVCL_ICP_MIN_LANDMARKS, CVCL_MAX_LANDMARKS, &params->landmarks);
  if (g_str_equal (name, "representatives"))
    return read_count (value, 1, CVCL_MAX_REPRESENTATIVES, &params->representatives);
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
    .landmarks = CVCL_ICP_DEFAULT_LANDMARKS,
    .alpha = CVCL_ICP_DEFAULT_ALPHA,
    .weighted = TRUE };
  for (gint i = 0; options && i < gst_structure_n_fields (options); i++) {
    const gchar *name = gst_structure_nth_field_name (options, i);

    if (!read_option (name, gst_structure_get_value (options, name), params))
      return cvcl_fail (error, SETTINGS,
          "The option \"%s\" is unknown or has a wrong value. Use max-iterations (0 to %d), "
          "angle-threshold (0 to 180), translation-threshold (0 or more), alpha (0 to %d), "
          "landmarks (%d to %d), representatives (1 to %d), weighted and estimate-scale (true or "
          "false), or solver (power or svd).",
          name, CVCL_ICP_MAX_ITERATIONS, (gint) CVCL_ICP_MAX_ALPHA, CVCL_ICP_MIN_LANDMARKS,
          CVCL_MAX_LANDMARKS, CVCL_MAX_REPRESENTATIVES);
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
open_cloud (Cloud *cloud, GBytes *bytes, guint channels, const gchar *name, GError **error)
{
  gsize size;
  float point[6];

  *cloud = (Cloud){ .data = g_bytes_get_data (bytes, &size), .channels = channels };
  if ((channels != 3 && channels != 6) || size % (channels * sizeof (float)) != 0)
    return cvcl_fail (error, BAD_INPUT,
        "The %s cloud has %" G_GSIZE_FORMAT " bytes and %u channels. Give whole points of 3 or 6 "
        "float32 values: x, y, z, and optionally red, green, blue.",
        name, size, channels);
  cloud->count = size / (channels * sizeof (float));
  for (gsize i = 0; i < cloud->count; i++) {
    if (!read_point (cloud, i, point))
      continue;
    cloud->present++;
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
choose_landmarks (const Cloud *cloud, guint count)
{
  CvclLandmark *landmarks = g_new0 (CvclLandmark, count);
  float p[6];

  for (gsize i = 0, seen = 0; i < cloud->count && seen < cloud->present; i++) {
    if (!read_point (cloud, i, p))
      continue;

    CvclLandmark *landmark = &landmarks[(guint64) seen++ * count / cloud->present];
    if (landmark->present == 0)
      *landmark = (CvclLandmark){ { p[0], p[1], p[2] }, 1, { p[3], p[4], p[5] }, 0 };
  }
  return landmarks;
}

/* Moves the moving cloud by `initial`, and then both so that the fixed one's centre is the origin,
 * where floats are most precise. Returns that second motion, and sets the inliers' distance. */
static CvclMotion
centre_clouds (CvclClouds *clouds, const CvclMotion *initial)
{
  CvclMotion centring = CVCL_MOTION_NONE;
  gdouble count = 0, radius2 = 0;

  for (guint i = 0; i < clouds->count; i++)
    count += clouds->fixed[i].present;
  count = MAX (count, 1);
  for (guint i = 0; i < 3 * clouds->count; i++)
    centring.translation[i % 3] -= clouds->fixed[i / 3].position[i % 3] / count;
  for (guint i = 0; i < clouds->count; i++) {
    float *fixed = clouds->fixed[i].position, *moving = clouds->moving[i].position;
    gdouble moved[3] = { moving[0], moving[1], moving[2] };

    cvcl_motion_apply (initial, moved, moved);
    for (guint axis = 0; axis < 3; axis++) {
      fixed[axis] = (float) (fixed[axis] + centring.translation[axis]);
      moving[axis] = (float) (moved[axis] + centring.translation[axis]);
      radius2 += clouds->fixed[i].present * pow (fixed[axis], 2) / count;
    }
  }
  clouds->inlier_distance = sqrt (radius2) * MAX (INLIER_SHARE, SPARSE_INLIER_SHARE / sqrt (count));
  return centring;
}

typedef enum {
  TO_POINTS,
  TO_PLANES,
  TO_POINTS_THEN_PLANES,
} Goal;

typedef struct {
  CvclMotion initial;
  gdouble max_distance; /* 0 for none that the caller chose */
  Goal goal;
} Request;

/* Runs a pass from where the result stands. */
static gboolean
run_pass (CvclBatch *batch, const CvclClouds *clouds, gboolean to_planes, gdouble max_distance,
    const CvclIcpParams *params, CvclIcpResult *result, GError **error)
{
  CvclCloudPass pass = { result->motion, max_distance, to_planes };
  guint before = result->iterations;

  if (!cvcl_landmarks_align_clouds (batch, clouds, &pass, params, result, error))
    return FALSE;
  result->iterations += before;
  return TRUE;
}

static gboolean
search (CvclBatch *batch, const CvclClouds *clouds, const Request *request,
    const CvclIcpParams *params, CvclIcpResult *result, GError **error)
{
  gdouble limit = request->max_distance, near = clouds->inlier_distance;
  CvclIcpResult planes = { .motion = CVCL_MOTION_NONE };

  *result = planes;
  if (request->goal != TO_PLANES &&
      !run_pass (batch, clouds, FALSE, limit > 0 ? limit : INFINITY, params, result, error))
    return FALSE;
  if (request->goal == TO_POINTS)
    return TRUE;

  planes.motion = result->status == GST_CVCL_POSE_STATUS_OK ? result->motion : planes.motion;
  planes.iterations = result->iterations;
  if ((limit == 0 && !run_pass (batch, clouds, TRUE, WIDE_LIMIT * near, params, &planes, error)) ||
      !run_pass (batch, clouds, TRUE, limit > 0 ? limit : near, params, &planes, error))
    return FALSE;
  /* What planes leave open, the points' colours or places may have settled. */
  if (request->goal == TO_PLANES || planes.status != GST_CVCL_POSE_STATUS_DEGENERATE)
    *result = planes;
  return TRUE;
}

static GstCvclPose *
register_bytes (GstCvclContext *context, GBytes *fixed, GBytes *moving, guint channels,
    const Request *request, CvclIcpParams *params, GError **error)
{
  Cloud stays, moves;

  if (!open_cloud (&stays, fixed, channels, "fixed", error) ||
      !open_cloud (&moves, moving, channels, "moving", error))
    return NULL;

  guint count =
      CLAMP (MAX (stays.present, moves.present), CVCL_ICP_MIN_LANDMARKS, params->landmarks);
  g_autofree CvclLandmark *fixed_landmarks = choose_landmarks (&stays, count);
  g_autofree CvclLandmark *moving_landmarks = choose_landmarks (&moves, count);
  CvclClouds clouds = { fixed_landmarks, moving_landmarks, count, channels == 6, 0 };
  CvclMotion centring = centre_clouds (&clouds, &request->initial);
  g_autoptr (CvclBatch) batch = cvcl_batch_new (context, error);
  CvclIcpResult result;

  if (params->representatives == 0)
    params->representatives = MAX (MIN (stays.present, count) / POINTS_A_LIST, 1);
  if (!batch || !search (batch, &clouds, request, params, &result, error))
    return NULL;

  CvclMotion step = cvcl_motion_between (centring, cvcl_motion_compose (result.motion, centring));
  CvclMotion motion = result.status == GST_CVCL_POSE_STATUS_LOST
      ? request->initial
      : cvcl_motion_compose (step, request->initial);
  return cvcl_icp_result_to_pose (&result, &motion);
}

/**
 * gst_cvcl_register_clouds:
 * @context: the device to use
 * @fixed: the cloud that stays: @channels float32 values a point
 * @moving: the cloud to bring onto it, in the same layout
 * @channels: 3 for x, y, z in metres; 6 for those and red, green, blue from 0 to 1
 * @options: (nullable): any of `max-iterations`, `angle-threshold`, `translation-threshold`,
 *   `landmarks`, `representatives`, `alpha`, `weighted`, `solver` (a string) and `estimate-scale`,
 *   as for the cvclicp element
 * @error: where to put an error
 *
 * Registers two point clouds by cvclicp's landmark method, starting from no motion. Unless it is
 * to estimate a scale or has a limit of iterations, it finishes point to plane. Points with a value
 * that is not finite are left out, and a cloud of more than `landmarks` is sampled evenly down to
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

  Request request = { CVCL_MOTION_NONE, 0,
    params.estimate_scale || params.max_iterations ? TO_POINTS : TO_POINTS_THEN_PLANES };
  return register_bytes (context, fixed, moving, channels, &request, &params, error);
}

static gboolean
check_request (
    Request *request, const gdouble *initial, const CvclIcpParams *params, GError **error)
{
  if (initial && !cvcl_motion_from_matrix (&request->initial, initial))
    return cvcl_fail (error, BAD_INPUT,
        "The initial transform is not a rotation, a scale and a translation. Give a 4x4 matrix row "
        "by row, with 0, 0, 0, 1 as its last row.");
  if (!(request->max_distance >= 0))
    return cvcl_fail (error, SETTINGS,
        "The distance limit is not a length. Give metres, or 0 to have one chosen.");
  if (request->goal == TO_PLANES && params->estimate_scale)
    return cvcl_fail (error, SETTINGS,
        "A scale cannot be estimated point to plane. Leave out estimate-scale, or match points.");
  return TRUE;
}

/**
 * gst_cvcl_align_clouds:
 * @context: the device to use
 * @fixed: the cloud that stays, as for gst_cvcl_register_clouds()
 * @moving: the cloud to bring onto it
 * @channels: 3 or 6
 * @initial: (array fixed-size=16) (nullable): where to start: a row-major 4x4 similarity from
 *   moving to fixed points
 * @max_distance: pairs that are more metres apart are rejected. 0 is no limit between points, and
 *   one that follows the size of the cloud for planes
 * @point_to_plane: whether to bring the points onto planes fitted to the fixed cloud, which suits
 *   scans of surfaces, rather than onto its points
 * @options: (nullable): as for gst_cvcl_register_clouds()
 * @error: where to put an error
 *
 * Registers two point clouds that may overlap only in part. Thread-safe.
 *
 * Returns: (transfer full): the pose from moving to fixed points, which gst_cvcl_pose_get_matrix()
 *   gives as a 4x4 matrix. If the clouds do not fit, its status is lost and it is @initial.
 */
GstCvclPose *
gst_cvcl_align_clouds (GstCvclContext *context, GBytes *fixed, GBytes *moving, guint channels,
    const gdouble *initial, gdouble max_distance, gboolean point_to_plane,
    const GstStructure *options, GError **error)
{
  g_return_val_if_fail (GST_IS_CVCL_CONTEXT (context) && fixed && moving, NULL);

  Request request = { CVCL_MOTION_NONE, max_distance, point_to_plane ? TO_PLANES : TO_POINTS };
  CvclIcpParams params;

  if (!read_options (options, &params, error) || !check_request (&request, initial, &params, error))
    return NULL;
  return register_bytes (context, fixed, moving, channels, &request, &params, error);
}
