/* What the two registration methods have in common on the host: their input and their outcome, and
 * the launching of iterations that solve and test for convergence on the device. */
#pragma once

#include "frame/frame.h"
#include "gstcvclpose.h"
#include "kernels/icp/types.h"
#include "vision/icp/motion.h"
#include "vision/icp/params.h"

/* A depth frame that is queued for the device, and its colour frame or NULL. */
typedef struct {
  CvclIcpCamera camera;
  CvclMem *depth;
  CvclIcpDepth depth_format;
  CvclFrame *color;
} CvclIcpInput;

/* A frame as one method keeps it on the device. Starts as zeros. */
typedef struct {
  CvclIcpCamera camera;
  gboolean has_color;
  CvclMem *blocks[3];
} CvclIcpView;

void cvcl_icp_view_clear (CvclIcpView *view);

typedef struct {
  GstCvclPoseStatus status;
  CvclMotion motion; /* from the moving view to the fixed one; meaningless if lost */
  gdouble rmse, inlier_ratio;
  guint iterations;
  gboolean has_points; /* whether the moving view holds enough to be registered at all */
} CvclIcpResult;

/* With `motion` in place of the result's own. */
GstCvclPose *cvcl_icp_result_to_pose (const CvclIcpResult *result, const CvclMotion *motion);

/* Starts with a batch, which must outlive it, and zeros. */
typedef struct {
  CvclBatch *batch;
  CvclProgram *program;
  CvclMem *work;
  guint expected; /* launches */
} CvclIcpRunner;

void cvcl_icp_runner_clear (CvclIcpRunner *self);

/* The program, built on first use; errors go to the batch. */
CvclProgram *cvcl_icp_runner_get_program (CvclIcpRunner *self, const gchar *source);

/* Launches `kernel (work, turn, args...)` until its state is done, which takes at most
 * `max_iterations` + 1 launches, and flushes the batch. `args` holds at most 6 and ends in zeros.
 * The state is valid until the next call; NULL on error. */
const CvclIcpState *cvcl_icp_runner_iterate (CvclIcpRunner *self, const gchar *kernel, guint groups,
    const CvclArg *args, guint max_iterations, GError **error);

/* The state's motion and iterations, with the status lost. */
CvclIcpResult cvcl_icp_result_from_state (const CvclIcpState *state);

CvclIcpThresholds cvcl_icp_thresholds (const CvclIcpParams *params);
