#pragma once

#include <gst/video/video.h>

#include "gstcvclcontext.h"

G_BEGIN_DECLS

#define GST_TYPE_CVCL_BUFFER_POOL (gst_cvcl_buffer_pool_get_type ())
G_DECLARE_FINAL_TYPE (
    GstCvclBufferPool, gst_cvcl_buffer_pool, GST, CVCL_BUFFER_POOL, GstVideoBufferPool)

GstBufferPool *gst_cvcl_buffer_pool_new (GstCvclContext *context);
GstCvclContext *gst_cvcl_buffer_pool_get_context (GstCvclBufferPool *self);

G_END_DECLS
