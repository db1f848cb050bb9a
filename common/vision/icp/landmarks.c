/* Photogeometric ICP (Neumann et al., 2011), in the form of Nick Lamprianidis's implementation.
 *
 * A frame gives 128 x 128 landmarks with a position and a colour. Each iteration matches the moving
 * ones through a Random Ball Cover of the fixed ones, by the distance
 *
 *   d = |position difference in mm|^2 / (1 + alpha) + alpha |colour difference, 0 to 1|^2,
 *
 * weights each pair by 100 / (100 + d), and solves for the similarity in closed form.
 *
 * Deviations: the grid scales with the frame; holes are left out, and a representative that is a
 * hole gives way to a neighbour; ties go to the first landmark; and the outcome is judged. */
#include "vision/icp/landmarks.h"

#include <math.h>

extern const char cvcl_source_icp_landmarks[];

#define OWN_ITERATIONS 40
#define CPU_GROUPS 32

#define INLIER_DISTANCE_PER_DEPTH 0.03
#define MIN_INLIERS 0.6
/* Variances: of the thinnest extent of a flat view against its whole, the same for a line, and of
 * the colours of an untextured view. */
#define FLAT 1e-3
#define STRAIGHT 1e-5
#define UNTEXTURED 1e-3

struct CvclLandmarks {
  CvclIcpRunner runner;
  CvclMem *cover;
};

CvclLandmarks *
cvcl_landmarks_new (CvclBatch *batch)
{
  CvclLandmarks *self = g_new0 (CvclLandmarks, 1);

  self->runner.batch = batch;
  return self;
}

void
cvcl_landmarks_free (CvclLandmarks *self)
{
  cvcl_icp_runner_clear (&self->runner);
  cvcl_mem_unref (self->cover);
  g_free (self);
}

static CvclProgram *
get_program (CvclLandmarks *self)
{
  return cvcl_icp_runner_get_program (&self->runner, cvcl_source_icp_landmarks);
}

static void
reserve_view (CvclLandmarks *self, gboolean has_color, CvclIcpView *view)
{
  view->has_color = has_color;
  cvcl_batch_reserve (self->runner.batch, &view->blocks[0], CVCL_MEM_DEVICE,
      CVCL_LANDMARKS * sizeof (CvclLandmark));
}

void
cvcl_landmarks_load (CvclLandmarks *self, const CvclIcpInput *input, CvclIcpView *view)
{
  CvclColor color = input->color ? cvcl_frame_get_color (input->color) : (CvclColor){ 0 };

  view->camera = input->camera;
  reserve_view (self, input->color != NULL, view);
  cvcl_batch_run (self->runner.batch, get_program (self), "landmarks_sample",
      CVCL_GRID_1D (CVCL_LANDMARKS, CVCL_LANDMARK_CELL_SIZE), CVCL_MEM (input->depth),
      CVCL_VALUE (input->depth_format), CVCL_VALUE (input->camera), CVCL_COLOR_ARGS (color),
      CVCL_MEM (view->blocks[0]));
}

void
cvcl_landmarks_load_cloud (
    CvclLandmarks *self, const CvclLandmark *landmarks, gboolean has_color, CvclIcpView *view)
{
  reserve_view (self, has_color, view);
  cvcl_batch_write (
      self->runner.batch, view->blocks[0], 0, CVCL_LANDMARKS * sizeof (CvclLandmark), landmarks);
}

static guint
count_groups (const CvclLandmarks *self)
{
  return self->runner.batch->device->gpu_shapes ? CVCL_LANDMARK_CELLS : CPU_GROUPS;
}

static void
build_cover (CvclLandmarks *self, CvclMem *landmarks, const CvclLandmarkJob *job)
{
  CvclBatch *batch = self->runner.batch;
  CvclProgram *program = get_program (self);
  gboolean gpu = batch->device->gpu_shapes;
  gsize group = gpu ? CVCL_ICP_GPU_GROUP : 1, items = count_groups (self) * group;

  cvcl_batch_reserve (batch, &self->cover, CVCL_MEM_DEVICE, sizeof (CvclLandmarkCover));

  const CvclArg args[] = { CVCL_MEM (landmarks), CVCL_VALUE (*job), CVCL_MEM (self->cover), { 0 } };
  cvcl_batch_run_args (
      batch, program, "landmarks_choose", CVCL_GRID_1D (CVCL_LANDMARK_CELLS, 32), args);
  cvcl_batch_run_args (batch, program, "landmarks_assign", CVCL_GRID_1D (items, group), args);
  cvcl_batch_run_args (
      batch, program, "landmarks_sort", CVCL_GRID_1D (gpu ? items : 1, group), args);
}

/* Once the views are aligned, the cross-covariance is their covariance, less the noise that they do
 * not share. Ratios of its invariants estimate its two smaller eigenvalues. */
static gboolean
is_degenerate (const float *sums, gboolean use_color)
{
  gdouble weight = sums[CVCL_LANDMARK_WEIGHT], count = sums[CVCL_LANDMARK_POINTS];
  gdouble s[3][3], trace = 0, minors = 0, determinant = 0;
  gdouble color_variance = sums[CVCL_LANDMARK_COLOR2] / count;

  for (gint i = 0; i < 9; i++)
    s[i / 3][i % 3] = sums[CVCL_LANDMARK_MF + i] / weight -
        sums[CVCL_LANDMARK_M + i / 3] / weight * sums[CVCL_LANDMARK_F + i % 3] / weight;
  for (gint i = 0; i < 3; i++) {
    gint j = (i + 1) % 3, k = (i + 2) % 3;

    trace += s[i][i];
    minors += s[j][j] * s[k][k] - s[j][k] * s[k][j];
    determinant += s[0][i] * (s[1][j] * s[2][k] - s[1][k] * s[2][j]);
    color_variance -= pow (sums[CVCL_LANDMARK_COLOR + i] / count, 2);
  }
  return minors < STRAIGHT * trace * trace ||
      (determinant < FLAT * minors * trace && (!use_color || color_variance < UNTEXTURED));
}

static CvclIcpResult
judge (const CvclIcpState *state, gboolean use_color)
{
  CvclIcpResult result = cvcl_icp_result_from_state (state);
  const float *sums = state->sums;
  gdouble inliers = sums[CVCL_LANDMARK_INLIERS];

  result.has_points = sums[CVCL_LANDMARK_POINTS] >= 3;
  if (state->failed || inliers == 0)
    return result;
  result.rmse = sqrt (sums[CVCL_LANDMARK_DISTANCE2] / inliers);
  result.inlier_ratio = inliers / sums[CVCL_LANDMARK_POINTS];
  if (result.inlier_ratio >= MIN_INLIERS)
    result.status =
        is_degenerate (sums, use_color) ? GST_CVCL_POSE_STATUS_DEGENERATE : GST_CVCL_POSE_STATUS_OK;
  return result;
}

gboolean
cvcl_landmarks_register (CvclLandmarks *self, const CvclIcpView *fixed, const CvclIcpView *moving,
    const CvclIcpParams *params, gdouble inlier_distance, CvclIcpResult *result, GError **error)
{
  gboolean use_color = fixed->has_color && moving->has_color && params->alpha > 0;
  CvclLandmarkJob job = { .thresholds = cvcl_icp_thresholds (params),
    .position_scale = (float) (1000 / sqrt (1 + params->alpha)),
    .color_scale = use_color ? (float) sqrt (params->alpha) : 0,
    .inlier_distance = (float) inlier_distance,
    .inlier_distance_per_depth = inlier_distance > 0 ? 0 : INLIER_DISTANCE_PER_DEPTH,
    .max_iterations = params->max_iterations ? (gint) params->max_iterations : OWN_ITERATIONS,
    .weighted = params->weighted,
    .use_svd = params->solver == CVCL_ICP_SOLVER_SVD,
    .estimate_scale = params->estimate_scale };

  build_cover (self, fixed->blocks[0], &job);

  const CvclIcpState *state =
      cvcl_icp_runner_iterate (&self->runner, "landmarks_iterate", count_groups (self),
          (const CvclArg[]){
              CVCL_VALUE (job), CVCL_MEM (moving->blocks[0]), CVCL_MEM (self->cover), { 0 } },
          job.max_iterations, error);
  if (state)
    *result = judge (state, use_color);
  return state != NULL;
}
