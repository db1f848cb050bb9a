/* Coarse-to-fine projective point-to-plane ICP (Newcombe et al., KinectFusion, 2011), with a
 * photometric term and Student's t weights (Kerl, Sturm and Cremers, 2013).
 *
 * Each pixel of the moving frame is carried into the fixed camera and compared with the texel it
 * lands on: its distance from that texel's plane, as a share of its depth, and its difference in
 * luma, less an overall change of brightness. Each term is scaled by the spread of its own
 * residuals, so neither needs a weight. Pixel centres are at integers on every level.
 *
 * The coarsest level, where sensor noise has averaged out, decides which motions the view shows.
 * The others are held at zero on all levels, and make the result degenerate. */
#include "vision/icp/dense.h"

#include <math.h>

extern const char cvcl_source_icp_dense[];

/* Of the coarsest level: 640x480 goes down to 80x60. */
#define MIN_SIDE 40
#define TOP_ITERATIONS 24
#define MIDDLE_ITERATIONS 6
#define FINEST_ITERATIONS 3
#define GROUPS_A_UNIT 4

/* A frame is lost if fewer of its points are inliers than these shares: of all, and of those that
 * land on the fixed frame's surface. */
#define MIN_INLIERS 0.1
#define MIN_AGREEMENT 0.6
/* The pictures disagree if the mean squared difference in luma is above this share of its variance,
 * plus what noise explains. */
#define MAX_LUMA_ERROR 0.7
#define LUMA_NOISE 10.0

enum {
  INVERSE_DEPTHS,
  LUMAS,
  TEXELS,
};

struct CvclDense {
  CvclIcpRunner runner;
};

CvclDense *
cvcl_dense_new (CvclBatch *batch)
{
  CvclDense *self = g_new0 (CvclDense, 1);

  self->runner.batch = batch;
  return self;
}

void
cvcl_dense_free (CvclDense *self)
{
  cvcl_icp_runner_clear (&self->runner);
  g_free (self);
}

static gint
top_level (CvclIcpCamera camera)
{
  gint top = 0;

  while (MIN (camera.width, camera.height) >> (top + 1) >= MIN_SIDE)
    top++;
  return top;
}

static CvclGrid
level_grid (const CvclBatch *batch, CvclDenseLevel level)
{
  return batch->device->gpu_shapes ? CVCL_GRID_2D (level.stride, level.camera.height, 32, 8)
                                   : CVCL_GRID_2D (1, level.camera.height, 1, 1);
}

static void
reserve_view (CvclBatch *batch, CvclIcpView *view)
{
  gsize pixels = cvcl_dense_level (view->camera, top_level (view->camera) + 1).offset;

  /* Tracking keeps three views. */
  cvcl_batch_require (batch, 3 * pixels * (2 * sizeof (cl_float) + sizeof (cl_int4)),
      pixels * sizeof (cl_int4), "Dense ICP on a %dx%d frame", view->camera.width,
      view->camera.height);
  cvcl_batch_reserve (
      batch, &view->blocks[INVERSE_DEPTHS], CVCL_MEM_DEVICE, pixels * sizeof (cl_float));
  cvcl_batch_reserve (batch, &view->blocks[LUMAS], CVCL_MEM_DEVICE, pixels * sizeof (cl_float));
  cvcl_batch_reserve (batch, &view->blocks[TEXELS], CVCL_MEM_DEVICE, pixels * sizeof (cl_int4));
}

void
cvcl_dense_load (CvclDense *self, const CvclIcpInput *input, CvclIcpView *view)
{
  CvclBatch *batch = self->runner.batch;
  CvclProgram *program = cvcl_icp_runner_get_program (&self->runner, cvcl_source_icp_dense);
  CvclIcpCamera camera = input->camera;
  gint top = top_level (camera), slope_level = top > 1 ? top - 1 : top;
  CvclMem **blocks = view->blocks;

  view->camera = camera;
  view->has_color = input->color != NULL;
  reserve_view (batch, view);

  CvclImage luma = input->color ? cvcl_frame_get_luma (input->color) : (CvclImage){ 0 };
  CvclDenseLevel level = cvcl_dense_level (camera, 0);
  cvcl_batch_run (batch, program, "dense_import", level_grid (batch, level),
      CVCL_MEM (input->depth), CVCL_VALUE (input->depth_format), CVCL_MEM (luma.mem),
      CVCL_INT (luma.stride), CVCL_VALUE (level), CVCL_MEM (blocks[INVERSE_DEPTHS]),
      CVCL_MEM (blocks[LUMAS]));

  for (gint i = 1; i <= top; i++) {
    CvclDenseLevel fine = level;

    level = cvcl_dense_level (camera, i);
    cvcl_batch_run (batch, program, "dense_halve", level_grid (batch, level), CVCL_VALUE (fine),
        CVCL_VALUE (level), CVCL_MEM (blocks[INVERSE_DEPTHS]), CVCL_MEM (blocks[LUMAS]));
  }
  for (gint i = top; i >= 0; i--) {
    gint shift = MAX (slope_level - i, 0);
    CvclDenseLevel coarse = cvcl_dense_level (camera, i + shift);

    level = cvcl_dense_level (camera, i);
    cvcl_batch_run (batch, program, "dense_describe", level_grid (batch, level), CVCL_VALUE (level),
        CVCL_VALUE (coarse), CVCL_INT (shift), CVCL_MEM (blocks[INVERSE_DEPTHS]),
        CVCL_MEM (blocks[LUMAS]), CVCL_MEM (blocks[TEXELS]));
  }
}

/* Divides the iterations among the levels in the default proportions, and returns their total. */
static guint
plan_iterations (CvclDenseJob *job, guint limit)
{
  gint middles = MAX (job->top - 1, 0), finest = job->top > 0 ? FINEST_ITERATIONS : 0;
  gint usual = TOP_ITERATIONS + middles * MIDDLE_ITERATIONS + finest;
  gint total = limit ? (gint) limit : usual;

  job->middle_iterations = MIDDLE_ITERATIONS * total / usual;
  job->finest_iterations = MAX (finest * total / usual, finest && total > 1);
  job->top_iterations = total - middles * job->middle_iterations - job->finest_iterations;
  return total;
}

static gboolean
pictures_agree (const float *sums)
{
  gdouble count = sums[CVCL_DENSE_INLIERS], mean = sums[CVCL_DENSE_LUMA] / count;
  gdouble variance = sums[CVCL_DENSE_LUMA2] / count - mean * mean;

  return sums[CVCL_DENSE_LUMA_ERROR2] / count <=
      MAX_LUMA_ERROR * variance + LUMA_NOISE * LUMA_NOISE;
}

static CvclIcpResult
judge (const CvclIcpState *state)
{
  CvclIcpResult result = cvcl_icp_result_from_state (state);
  const float *sums = state->sums;
  gdouble inliers = sums[CVCL_DENSE_INLIERS];

  result.has_points = sums[CVCL_DENSE_POINTS] >= CVCL_DENSE_MIN_MATCHES;
  if (state->failed || inliers == 0)
    return result;
  result.rmse = sqrt (sums[CVCL_DENSE_DISTANCE2] / inliers);
  result.inlier_ratio = inliers / sums[CVCL_DENSE_POINTS];
  GST_LOG ("%d iterations; %.3f of the points overlap, %.3f are inliers; sigmas %.4f, %.1f",
      state->iterations, sums[CVCL_DENSE_OVERLAP] / sums[CVCL_DENSE_POINTS], result.inlier_ratio,
      sqrtf (state->depth_variance), sqrtf (state->luma_variance));
  if (result.inlier_ratio >= MIN_INLIERS && inliers >= MIN_AGREEMENT * sums[CVCL_DENSE_OVERLAP] &&
      pictures_agree (sums))
    result.status = state->degenerate ? GST_CVCL_POSE_STATUS_DEGENERATE : GST_CVCL_POSE_STATUS_OK;
  return result;
}

static gboolean
attempt (CvclDense *self, const CvclIcpView *fixed, const CvclIcpView *moving,
    const CvclIcpParams *params, gboolean use_luma, CvclIcpResult *result, GError **error)
{
  const CvclDevice *device = self->runner.batch->device;
  CvclDenseJob job = { .camera = moving->camera,
    .thresholds = cvcl_icp_thresholds (params),
    .top = top_level (moving->camera),
    .use_luma = use_luma };
  guint iterations = plan_iterations (&job, params->max_iterations);
  guint groups = MIN (device->compute_units * GROUPS_A_UNIT, CVCL_ICP_MAX_GROUPS);
  const CvclIcpState *state = cvcl_icp_runner_iterate (&self->runner, "dense_iterate", groups,
      (const CvclArg[]){ CVCL_VALUE (job), CVCL_MEM (moving->blocks[INVERSE_DEPTHS]),
          CVCL_MEM (moving->blocks[LUMAS]), CVCL_MEM (fixed->blocks[TEXELS]), { 0 } },
      iterations, error);

  if (state)
    *result = judge (state);
  return state != NULL;
}

gboolean
cvcl_dense_register (CvclDense *self, const CvclIcpView *fixed, const CvclIcpView *moving,
    const CvclIcpParams *params, CvclIcpResult *result, GError **error)
{
  gboolean use_luma = fixed->has_color && moving->has_color;
  CvclIcpResult by_depth;

  if (!attempt (self, fixed, moving, params, use_luma, result, error))
    return FALSE;
  if (result->status != GST_CVCL_POSE_STATUS_LOST || !use_luma || !result->has_points)
    return TRUE;

  /* The light may have changed. Depth alone overrules the pictures only if it fixes the whole pose.
   */
  if (!attempt (self, fixed, moving, params, FALSE, &by_depth, error))
    return FALSE;
  if (by_depth.status == GST_CVCL_POSE_STATUS_OK)
    *result = by_depth;
  return TRUE;
}
