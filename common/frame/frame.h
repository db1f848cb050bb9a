/* A video frame on the device, with views that are made when first asked for.
 *
 * One CvclFrame serves buffer after buffer, on one thread at a time. Between open and close, the
 * getters queue their work on its batch and leave errors there. What they return is read-only, and
 * valid until close. */
#pragma once

#include "frame/format.h"
#include "frame/upright.h"

/* Pixels on the device, from offset 0. The stride, in bytes, is a multiple of 4, and padding holds
 * anything. */
typedef struct {
  CvclMem *mem; /* borrowed; it may be the frame itself */
  gint width, height, stride;
} CvclImage;

typedef enum {
  /* Full-range, 8 bits. RGB becomes (9798 R + 19235 G + 3735 B + 16384) >> 15. */
  CVCL_VIEW_LUMA,
  /* Red, green, blue and 255, by the matrix and range of the caps. */
  CVCL_VIEW_COLOR,
} CvclViewKind;

typedef struct {
  CvclBatch *batch;
  GstVideoInfo info; /* of the open buffer; one field counts as a frame */
  GstClockTime time; /* its presentation time, if it has one */
  gboolean discontinuous; /* it is marked as not following the one before */
  gboolean in_cuda; /* it comes from a CUDA context on the same GPU */
  GstVideoOrientationMethod orientation; /* how to display it; the owner sets this */
} CvclFrame;

/* The batch must outlive the frame. */
CvclFrame *cvcl_frame_new (CvclBatch *batch);
void cvcl_frame_free (CvclFrame *self); /* accepts NULL */
G_DEFINE_AUTOPTR_CLEANUP_FUNC (CvclFrame, cvcl_frame_free)

/* The buffer must live until close. `info` is in one of CVCL_VIDEO_FORMATS. */
gboolean cvcl_frame_open (
    CvclFrame *self, GstBuffer *buffer, const GstVideoInfo *info, GError **error);

/* Flushes the batch and reports its error. Accepts a frame that is not open. */
gboolean cvcl_frame_close (CvclFrame *self, GError **error);

/* The pixels as they are stored, for a kernel that converts them itself. */
CvclPlane cvcl_frame_get_plane (CvclFrame *self, guint plane);
CvclColor cvcl_frame_get_color (CvclFrame *self);

/* The whole frame as displayed. Give it another size for a reduced view, or another area for a
 * part. */
CvclProjection cvcl_frame_get_upright (const CvclFrame *self);

/* Reductions average all the pixels that they cover. */
CvclImage cvcl_frame_get_view (CvclFrame *self, CvclViewKind kind, const CvclProjection *shape);

/* The luma view of the frame as it is stored. */
CvclImage cvcl_frame_get_luma (CvclFrame *self);
