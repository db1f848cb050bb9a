/* Checked access to a video frame, from the host and from the device. */
#pragma once

#include <gst/video/video.h>

#include "cl/batch.h"

#define CVCL_MAX_FRAME_SIDE 16384

#define CVCL_VIDEO_FORMATS \
  "{ GRAY8, NV12, NV21, I420, YV12, Y42B, Y444, YUY2, UYVY, P010_10LE, I420_10LE, GRAY16_LE, " \
  "GRAY16_BE, RGB, BGR, RGBx, BGRx, xRGB, xBGR, RGBA, BGRA, ARGB, ABGR }"

/* One plane on the device. Row y starts at byte offset + y * stride; the stride may be negative. */
typedef struct {
  CvclMem *mem; /* borrowed */
  gint offset;
  gint stride;
} CvclPlane;

/* gst_video_frame_map() that takes no reference, gives the frame the size in `info`, and refuses a
 * frame past the size limit or a buffer that does not hold every row. */
gboolean cvcl_frame_map (GstVideoFrame *frame, const GstVideoInfo *info, GstBuffer *buffer,
    GstMapFlags flags, GError **error);

/* Queues whatever brings a plane to the device: nothing for a pool frame that is already there, and
 * a copy into *staging (grown as needed, owned by the caller) for foreign memory. The frame must
 * stay mapped until the batch is flushed. */
CvclPlane cvcl_upload_plane (
    CvclBatch *batch, const GstVideoFrame *frame, guint plane, CvclMem **staging);
