/* How a buffer's pixels reach the device. Nothing else knows where they came from.
 *
 * A frame from the context's pool is uploaded once for all elements, and keeps their views until it
 * is mapped for writing. Other memory gives no notice of a write, so each element brings it
 * anew: CUDA memory by a copy within the GPU, and the rest by mapping it and uploading it. */
#pragma once

#include "cl/batch.h"
#include "cl/frame-memory.h"
#include "frame/cuda.h"
#include "frame/map.h"
#include "frame/ring.h"

/* One plane on the device. Row y starts at byte offset + y * stride; the stride may be negative. */
typedef struct {
  CvclMem *mem; /* borrowed */
  gint offset;
  gint stride;
} CvclPlane;

/* Starts with a batch, which must outlive it, and zeros. It serves one buffer after another. */
typedef struct {
  CvclBatch *batch;
  GstVideoFrame mapped;
  CvclFrameMemory *home; /* the pool's memory that holds all planes, or NULL */
  CvclPlane planes[GST_VIDEO_MAX_PLANES];
  CvclMem *staging[GST_VIDEO_MAX_PLANES];
  CvclRing ring;
  CvclCuda *cuda;
  gboolean in_cuda; /* `mapped` holds addresses on the GPU */
} CvclImport;

gboolean cvcl_import_open (
    CvclImport *self, GstBuffer *buffer, const GstVideoInfo *info, GError **error);
void cvcl_import_close (CvclImport *self); /* only after the batch is flushed */
void cvcl_import_clear (CvclImport *self);

/* Queues whatever brings these planes to the device, the first time that they are asked for. */
const CvclPlane *cvcl_import_get_planes (CvclImport *self, guint first, guint count);

/* Finished views that stay with the pixels, under any `size` bytes that describe them. The first
 * gives a new reference or NULL. The second does nothing where a write would go unnoticed. */
CvclMem *cvcl_import_find_view (CvclImport *self, gconstpointer name, gsize size);
void cvcl_import_leave_view (CvclImport *self, gconstpointer name, gsize size, CvclMem *view);
