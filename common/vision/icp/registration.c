#include "vision/icp/registration.h"

#define MAX_ARGS 6
/* The host does not see convergence until it waits. It queues a few more launches than the last
 * registration took, which do nothing once the state is done, and then more in rounds. */
#define SPARE_LAUNCHES 2
#define LAUNCHES_A_ROUND 6

GstDebugCategory *
cvcl_icp_debug (void)
{
  static gsize once;
  static GstDebugCategory *category;

  if (g_once_init_enter (&once)) {
    GST_DEBUG_CATEGORY_INIT (category, "cvclicp", 0, "Camera tracker (OpenCL)");
    g_once_init_leave (&once, 1);
  }
  return category;
}

void
cvcl_icp_view_clear (CvclIcpView *view)
{
  for (gsize i = 0; i < G_N_ELEMENTS (view->blocks); i++)
    g_clear_pointer (&view->blocks[i], cvcl_mem_unref);
}

GstCvclPose *
cvcl_icp_result_to_pose (const CvclIcpResult *result, const CvclMotion *motion)
{
  return gst_cvcl_pose_new (result->status, motion->translation, motion->rotation, motion->scale,
      result->rmse, result->inlier_ratio, result->iterations);
}

void
cvcl_icp_runner_clear (CvclIcpRunner *self)
{
  g_clear_pointer (&self->program, cvcl_program_free);
  g_clear_pointer (&self->work, cvcl_mem_unref);
}

CvclProgram *
cvcl_icp_runner_get_program (CvclIcpRunner *self, const gchar *source, const gchar *options)
{
  if (!self->program && cvcl_batch_ok (self->batch))
    self->program = cvcl_program_new (self->batch->context, source, options, &self->batch->error);
  return self->program;
}

const CvclIcpState *
cvcl_icp_runner_iterate (CvclIcpRunner *self, const gchar *kernel, guint groups,
    const CvclArg *args, guint max_iterations, GError **error)
{
  CvclBatch *batch = self->batch;
  guint group = batch->device->gpu_shapes ? CVCL_ICP_GPU_GROUP : 1;
  cl_uint turn = 0;

  cvcl_batch_reserve (batch, &self->work, CVCL_MEM_MIRRORED, sizeof (CvclIcpWork));

  CvclArg all_args[2 + MAX_ARGS + 1] = { CVCL_MEM (self->work), CVCL_VALUE (turn) };
  for (guint i = 0; args[i].size; i++)
    all_args[2 + i] = args[i];

  for (guint until = self->expected + SPARE_LAUNCHES;; until += MAX (LAUNCHES_A_ROUND, until / 2)) {
    for (; turn < until && turn <= max_iterations; turn++)
      cvcl_batch_run_args (
          batch, self->program, kernel, CVCL_GRID_1D ((gsize) groups * group, group), all_args);
    cvcl_batch_download (batch, self->work, offsetof (CvclIcpWork, partial_sums));
    if (!cvcl_batch_flush (batch, error))
      return NULL;

    const CvclIcpState *state = &((const CvclIcpWork *) self->work->host)->state[turn & 1];
    if (state->done || turn > max_iterations) {
      self->expected = state->iterations + 1;
      return state;
    }
  }
}

CvclIcpResult
cvcl_icp_result_from_state (const CvclIcpState *state)
{
  const float *q = state->motion.rotation, *t = state->motion.translation;

  return (CvclIcpResult){ .status = GST_CVCL_POSE_STATUS_LOST,
    .motion = { { q[0], q[1], q[2], q[3] }, { t[0], t[1], t[2] }, state->motion.scale },
    .iterations = state->iterations };
}

CvclIcpMotion
cvcl_icp_motion (const CvclMotion *motion)
{
  const gdouble *q = motion->rotation, *t = motion->translation;

  return (CvclIcpMotion){ { (float) q[0], (float) q[1], (float) q[2], (float) q[3] },
    { (float) t[0], (float) t[1], (float) t[2] }, (float) motion->scale };
}

CvclIcpThresholds
cvcl_icp_thresholds (const CvclIcpParams *params)
{
  return (CvclIcpThresholds){ (float) (params->angle_threshold * G_PI / 180),
    (float) params->translation_threshold };
}
