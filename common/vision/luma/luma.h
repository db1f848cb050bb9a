/* Full-range 8-bit luma of a frame in any of CVCL_VIDEO_FORMATS, made on the device.
 *
 * Limited-range Y is expanded, RGB becomes (9798 R + 19235 G + 3735 B + 16384) >> 15, and grey
 * formats count as full range whatever their caps say. */
#pragma once

#include "cl/upload.h"

/* Bytes on the device, from offset 0. The stride is a multiple of 4, and padding holds anything. */
typedef struct {
  CvclMem *mem; /* borrowed, and read-only: it may be the frame itself */
  gint width, height, stride;
} CvclImage;

typedef struct CvclLuma CvclLuma;

/* The batch must outlive the converter. */
CvclLuma *cvcl_luma_new (CvclBatch *batch);
void cvcl_luma_free (CvclLuma *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (CvclLuma, cvcl_luma_free)

/* Queues the upload and the conversion; errors go to the batch. The frame must stay mapped until
 * the batch is flushed, and the image is valid while it is mapped and until the next call. */
CvclImage cvcl_luma_convert (CvclLuma *self, const GstVideoFrame *frame);
