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
  CvclIcpLens lens;
  CvclMem *depth;
  CvclIcpDepth depth_format;
  CvclFrame *color;
} CvclIcpInput;

/* A frame as one method keeps it on the device, to be moved onto others. Starts as zeros. */
typedef struct {
  CvclIcpCamera camera;
  gboolean has_color;
  guint count; /* of landmarks */
  CvclMem *blocks[2];
} CvclIcpView;

void cvcl_icp_view_clear (CvclIcpView *view);

/* A view as others are moved onto it. It lives in one of its method's slots. */
typedef struct {
  guint slot;
  CvclIcpCamera camera;
  gboolean has_color;
} CvclIcpTarget;

typedef struct {
  GstCvclPoseStatus status;
  CvclMotion motion; /* from the moving view to the fixed one; meaningless if lost */
  gdouble rmse, inlier_ratio;
  gdouble agreement; /* the share of inliers where the views overlap */
  gdouble depth; /* of the scene, typically */
  guint iterations;
  gboolean has_points; /* whether the moving view holds enough to be registered at all */
} CvclIcpResult;

/* A way to register frames. Its instances belong to one thread at a time. All but `align` only
 * queue work, and leave errors in the batch. */
typedef struct {
  gpointer (*new) (CvclBatch *batch); /* which must outlive it */
  GDestroyNotify free;
  /* The view's camera and has_color are set. */
  void (*load) (
      gpointer self, const CvclIcpInput *input, const CvclIcpParams *params, CvclIcpView *view);
  /* Makes room for this many targets of views like this one. More than before loses them all. */
  void (*reserve) (gpointer self, const CvclIcpView *view, guint slots);
  gsize (*get_slot_size) (const CvclIcpView *view);
  void (*fix) (gpointer self, const CvclIcpView *view, guint slot);
  /* Searches from `start`, and flushes the batch. A wide search reaches farther, and takes longer.
   */
  gboolean (*align) (gpointer self, const CvclIcpTarget *fixed, const CvclIcpView *moving,
      const CvclMotion *start, gboolean wide, const CvclIcpParams *params, CvclIcpResult *result,
      GError **error);
  /* How far from a keyframe it works well, by cvcl_keyframes_distance(). */
  gdouble reach;
} CvclIcpMethodClass;

extern const CvclIcpMethodClass cvcl_dense_method, cvcl_landmarks_method;

/* The category `cvclicp`. */
GstDebugCategory *cvcl_icp_debug (void);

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
CvclProgram *cvcl_icp_runner_get_program (
    CvclIcpRunner *self, const gchar *source, const gchar *options);

/* Launches `kernel (work, turn, args...)` until its state is done, which takes at most
 * `max_iterations` + 1 launches, and flushes the batch. `args` holds at most 6 and ends in zeros.
 * The state is valid until the next call; NULL on error. */
const CvclIcpState *cvcl_icp_runner_iterate (CvclIcpRunner *self, const gchar *kernel, guint groups,
    const CvclArg *args, guint max_iterations, GError **error);

/* The state's motion and iterations, with the status lost. */
CvclIcpResult cvcl_icp_result_from_state (const CvclIcpState *state);

CvclIcpMotion cvcl_icp_motion (const CvclMotion *motion);
CvclIcpThresholds cvcl_icp_thresholds (const CvclIcpParams *params);
