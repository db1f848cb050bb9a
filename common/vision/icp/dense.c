/* Coarse-to-fine projective point-to-plane ICP (Newcombe et al., KinectFusion, 2011), with a
 * photometric term and Student's t weights (Kerl, Sturm and Cremers, 2013).
 *
 * A pixel of the moving frame is carried into the fixed camera and compared with the texel it
 * lands on: its distance from that texel's plane, as a share of its depth, and its difference in
 * luma, less an overall change of exposure. Each term is scaled by the spread of its own residuals.
 * Pixel centres are at integers on every level. The motion may change steadily from the top row to
 * the bottom one, as it does behind a rolling shutter. kernels/icp/dense.md derives the equations.
 *
 * The top level, where sensor noise has averaged out, decides which motions the view shows. The
 * others are held at zero on all levels, and make the result degenerate. */
#include <math.h>

#include "vision/icp/registration.h"

extern const char cvcl_source_icp_dense[];

/* Of the top level, and of the first of a wide search: 640x480 goes down to 80x60 and 20x15. */
#define MIN_SIDE 40
#define MIN_WIDE_SIDE 15
/* The iterations allowed, for each level and besides. */
#define LEVEL_ITERATIONS 6
#define EXTRA_ITERATIONS 24
/* Each group takes a band of rows, which counts as exposed at one time. */
#define GROUPS_A_UNIT 4
#define MIN_BANDS 16

/* A frame is lost if fewer of its points are inliers than these shares: of all, and of those that
 * land on the fixed frame's surface. False fits are found far from the start, so it takes more
 * there, and more again where the pictures cannot confirm the fit. */
typedef struct {
  gdouble inliers, agreement;
} Shares;

static const Shares least_near = { 0.1, 0.6 }, least_far = { 0.15, 0.7 },
                    least_far_and_blind = { 0.3, 0.8 };
/* In radians, or shares of the depth. */
#define NEAR 0.05
/* The pictures disagree if the mean squared difference in luma is above this share of what
 * unrelated ones would give, plus what noise explains. */
#define MAX_LUMA_ERROR 0.15
#define LUMA_NOISE 10.0
/* A search has converged if its last step was below this many radians, or shares of the depth. */
#define SETTLED 0.002

enum {
  INVERSE_DEPTHS,
  LUMAS,
};

typedef struct {
  CvclIcpRunner runner;
  CvclMem *texels; /* slot after slot */
} Dense;

static gpointer
dense_new (CvclBatch *batch)
{
  Dense *self = g_new0 (Dense, 1);

  self->runner.batch = batch;
  return self;
}

static void
dense_free (gpointer data)
{
  Dense *self = data;

  cvcl_icp_runner_clear (&self->runner);
  cvcl_mem_unref (self->texels);
  g_free (self);
}

static gint
last_level (CvclIcpCamera camera, gint min_side)
{
  gint top = 0;

  while (MIN (camera.width, camera.height) >> (top + 1) >= min_side)
    top++;
  return top;
}

static gint
top_level (CvclIcpCamera camera)
{
  return last_level (camera, MIN_SIDE);
}

/* A wide search starts on levels above the top. */
static gint
widest_level (CvclIcpCamera camera)
{
  return last_level (camera, MIN_WIDE_SIDE);
}

static CvclGrid
level_grid (const CvclBatch *batch, CvclDenseLevel level)
{
  return batch->device->gpu_shapes ? CVCL_GRID_2D (level.stride, level.camera.height, 32, 8)
                                   : CVCL_GRID_2D (1, level.camera.height, 1, 1);
}

static gsize
count_pixels (CvclIcpCamera camera)
{
  return cvcl_dense_level (camera, widest_level (camera) + 1).offset;
}

static gsize
dense_get_slot_size (const CvclIcpView *view)
{
  return count_pixels (view->camera) * sizeof (cl_int4);
}

static void
dense_reserve (gpointer data, const CvclIcpView *view, guint slots)
{
  Dense *self = data;
  guint64 size = (guint64) slots * dense_get_slot_size (view);

  /* Tracking also keeps three views. */
  cvcl_batch_require (self->runner.batch,
      size + 6 * count_pixels (view->camera) * sizeof (cl_float), size,
      "Dense ICP on a %dx%d frame", view->camera.width, view->camera.height);
  cvcl_batch_reserve (self->runner.batch, &self->texels, CVCL_MEM_DEVICE, size);
}

/* Makes the levels above `from`, up to `to`. */
static void
halve (Dense *self, const CvclIcpView *view, gint from, gint to)
{
  for (gint i = from; i < to; i++) {
    CvclDenseLevel fine = cvcl_dense_level (view->camera, i),
                   level = cvcl_dense_level (view->camera, i + 1);

    cvcl_batch_run (self->runner.batch, self->runner.program, "dense_halve",
        level_grid (self->runner.batch, level), CVCL_VALUE (fine), CVCL_VALUE (level),
        CVCL_MEM (view->blocks[INVERSE_DEPTHS]), CVCL_MEM (view->blocks[LUMAS]));
  }
}

static void
dense_load (
    gpointer data, const CvclIcpInput *input, const CvclIcpParams *params, CvclIcpView *view)
{
  Dense *self = data;
  CvclBatch *batch = self->runner.batch;
  CvclProgram *program = cvcl_icp_runner_get_program (&self->runner, cvcl_source_icp_dense, NULL);
  const CvclIcpLens *lens = &input->lens;
  gboolean distorts =
      lens->k1 != 0 || lens->k2 != 0 || lens->p1 != 0 || lens->p2 != 0 || lens->k3 != 0;
  CvclMem **blocks = view->blocks;

  for (gint i = INVERSE_DEPTHS; i <= LUMAS; i++)
    cvcl_batch_reserve (
        batch, &blocks[i], CVCL_MEM_DEVICE, count_pixels (view->camera) * sizeof (cl_float));

  CvclImage luma = input->color ? cvcl_frame_get_luma (input->color) : (CvclImage){ 0 };
  CvclDenseLevel level = cvcl_dense_level (view->camera, 0);
  cvcl_batch_run (batch, program, distorts ? "dense_undistort" : "dense_import",
      level_grid (batch, level), CVCL_MEM (input->depth), CVCL_VALUE (input->depth_format),
      CVCL_MEM (luma.mem), CVCL_INT (luma.stride), CVCL_VALUE (level),
      CVCL_MEM (blocks[INVERSE_DEPTHS]), CVCL_MEM (blocks[LUMAS]),
      distorts ? CVCL_VALUE (*lens) : (CvclArg){ 0 });
  halve (self, view, 0, top_level (view->camera));
}

static void
dense_fix (gpointer data, const CvclIcpView *view, guint slot)
{
  Dense *self = data;
  CvclBatch *batch = self->runner.batch;
  gint top = top_level (view->camera), slope_level = top > 1 ? top - 1 : top;

  halve (self, view, top, widest_level (view->camera));
  for (gint i = widest_level (view->camera); i >= 0; i--) {
    gint shift = MAX (slope_level - i, 0);
    CvclDenseLevel level = cvcl_dense_level (view->camera, i);
    CvclDenseLevel coarse = cvcl_dense_level (view->camera, i + shift);

    cvcl_batch_run (batch, self->runner.program, "dense_describe", level_grid (batch, level),
        CVCL_VALUE (level), CVCL_VALUE (coarse), CVCL_INT (shift),
        CVCL_MEM (view->blocks[INVERSE_DEPTHS]), CVCL_MEM (view->blocks[LUMAS]),
        CVCL_MEM (self->texels), CVCL_INT (slot * count_pixels (view->camera)));
  }
}

static gint
usual_iterations (gint top)
{
  return EXTRA_ITERATIONS + LEVEL_ITERATIONS * (top + 1);
}

/* The mean squared difference of two pictures that have nothing in common but their exposure. */
static gdouble
unrelated_error (const CvclIcpState *state)
{
  const float *sums = state->sums;
  gdouble count = sums[CVCL_DENSE_INLIERS], variances[2];

  for (gint i = 0; i < 2; i++)
    variances[i] = sums[CVCL_DENSE_LUMA2 + i] / count - pow (sums[CVCL_DENSE_LUMA + i] / count, 2);
  return pow (state->contrast, 2) * variances[0] + variances[1];
}

static gboolean
is_near (const CvclMotion *start, const CvclIcpResult *result)
{
  CvclMotion moved = cvcl_motion_between (*start, result->motion);
  const gdouble *t = moved.translation;

  return cvcl_motion_get_angle (&moved) < NEAR &&
      hypot (hypot (t[0], t[1]), t[2]) < NEAR * result->depth;
}

static CvclIcpResult
judge (const CvclIcpState *state, const CvclDenseJob *job, const CvclMotion *start)
{
  CvclIcpResult result = cvcl_icp_result_from_state (state);
  const float *sums = state->sums;
  gdouble inliers = sums[CVCL_DENSE_INLIERS];

  result.has_points = sums[CVCL_DENSE_POINTS] >= CVCL_DENSE_MIN_MATCHES;
  if (state->failed || inliers == 0)
    return result;
  result.rmse = sqrt (sums[CVCL_DENSE_DISTANCE2] / inliers);
  result.inlier_ratio = inliers / sums[CVCL_DENSE_POINTS];
  result.agreement = inliers / sums[CVCL_DENSE_OVERLAP];
  result.depth = sums[CVCL_DENSE_DEPTH_WEIGHT] / sums[CVCL_DENSE_INVERSE_DEPTH];

  gdouble luma_error = sums[CVCL_DENSE_LUMA_ERROR2] / inliers, unrelated = unrelated_error (state);
  gboolean blind = MAX_LUMA_ERROR * unrelated < LUMA_NOISE * LUMA_NOISE;
  gboolean near = job->first == job->top && is_near (start, &result);
  Shares least = near ? least_near : blind ? least_far_and_blind : least_far;
  gboolean settled = state->last_step < MAX (SETTLED, CVCL_DENSE_FINEST_TOLERANCE / job->camera.fx);

  GST_CAT_LOG (cvcl_icp_debug (),
      "%d iterations, the last of %.2g; %.3f inliers, %.3f of the overlap; luma error %.0f of %.0f",
      state->iterations, state->last_step, result.inlier_ratio, result.agreement, luma_error,
      unrelated);
  if (result.inlier_ratio < least.inliers || result.agreement < least.agreement ||
      luma_error > MAX_LUMA_ERROR * unrelated + LUMA_NOISE * LUMA_NOISE)
    return result;
  /* A search that the user cut short is followed. One that had time enough is wandering. */
  if (settled && !state->degenerate)
    result.status = GST_CVCL_POSE_STATUS_OK;
  else if (settled || state->degenerate || job->max_iterations < usual_iterations (job->top))
    result.status = GST_CVCL_POSE_STATUS_DEGENERATE;
  return result;
}

static gboolean
dense_align (gpointer data, const CvclIcpTarget *fixed, const CvclIcpView *moving,
    const CvclMotion *start, gboolean wide, const CvclIcpParams *params, CvclIcpResult *result,
    GError **error)
{
  Dense *self = data;
  CvclDenseJob job = { .camera = moving->camera,
    .thresholds = cvcl_icp_thresholds (params),
    .start = cvcl_icp_motion (start),
    .top = top_level (moving->camera),
    .first = wide ? widest_level (moving->camera) : top_level (moving->camera),
    .use_luma = fixed->has_color && moving->has_color };
  guint groups = CLAMP (
      self->runner.batch->device->compute_units * GROUPS_A_UNIT, MIN_BANDS, CVCL_ICP_MAX_GROUPS);

  job.max_iterations =
      params->max_iterations ? (gint) params->max_iterations : usual_iterations (job.first);
  job.reserved = LEVEL_ITERATIONS * job.max_iterations / usual_iterations (job.first);
  halve (self, moving, job.top, job.first);

  const CvclIcpState *state = cvcl_icp_runner_iterate (&self->runner, "dense_iterate", groups,
      (const CvclArg[]){ CVCL_VALUE (job), CVCL_MEM (moving->blocks[INVERSE_DEPTHS]),
          CVCL_MEM (moving->blocks[LUMAS]), CVCL_MEM (self->texels),
          CVCL_INT (fixed->slot * count_pixels (moving->camera)), { 0 } },
      job.max_iterations, error);

  if (state)
    *result = judge (state, &job, start);
  return state != NULL;
}

const CvclIcpMethodClass cvcl_dense_method = { dense_new, dense_free, dense_load, dense_reserve,
  dense_get_slot_size, dense_fix, dense_align, 0.18 };
