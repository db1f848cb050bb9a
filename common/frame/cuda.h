/* Frames in CUDA memory reach OpenCL without leaving the GPU.
 *
 * A decoder's memory cannot be exported, so each frame is copied, on the GPU, into a block that
 * CUDA has allocated and OpenCL has imported. The GPU runs one context at a time and a switch is
 * slow, but every stream queues its copy by itself and sleeps: all that wait then run in one turn
 * of the decoders' context, together with the decoders' own work. */
#pragma once

#include "cl/mem.h"

typedef struct _CvclCuda CvclCuda;

/* Whether the buffer is in CUDA memory that cvcl_cuda_copy() can bring to the context's device. If
 * it is in CUDA memory that cannot, the reason is logged once. *self starts as NULL. The last copy
 * must no longer be in use. */
gboolean cvcl_cuda_prepare (CvclCuda **self, GstCvclContext *context, GstBuffer *buffer);
void cvcl_cuda_free (CvclCuda *self);

/* Copies the prepared buffer's memory, mapped with CVCL_MAP_DEVICE, and waits. The block is
 * borrowed, and ready for any queue. */
CvclMem *cvcl_cuda_copy (CvclCuda *self, const GstMapInfo *map, GError **error);
