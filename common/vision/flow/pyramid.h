/* A copy of a frame's luma that outlives the frame, with its halvings, in one block. */
#pragma once

#include "frame/frame.h"
#include "kernels/flow/layout.h"

/* Zeroed, it is empty. */
typedef struct {
  CvclMem *pixels;
  CvclMem *layout; /* `levels`, on the device */
  CvclFlowLevel levels[FLOW_MAX_LEVELS + 1];
  gint top; /* the highest level that was made */
} CvclFlowPyramid;

/* Queues the work for levels up to `top`, and leaves errors in the batch. *program is where the
 * caller keeps the kernel, which is built on first use. */
void cvcl_flow_pyramid_build (CvclFlowPyramid *self, CvclBatch *batch, CvclProgram **program,
    const CvclImage *luma, gint top);

void cvcl_flow_pyramid_clear (CvclFlowPyramid *self);
