#pragma once

#include <gst/gst.h>

G_BEGIN_DECLS

/**
 * GST_CVCL_CONTEXT_TYPE:
 *
 * The type of the #GstContext through which elements share a #GstCvclContext.
 */
#define GST_CVCL_CONTEXT_TYPE "gst.cvcl.context"

#define GST_TYPE_CVCL_CONTEXT (gst_cvcl_context_get_type ())
G_DECLARE_FINAL_TYPE (GstCvclContext, gst_cvcl_context, GST, CVCL_CONTEXT, GstObject)

GstCvclContext *gst_cvcl_context_new (const gchar *device, GError **error);
const gchar *gst_cvcl_context_get_device_name (GstCvclContext *self);
GstStructure *gst_cvcl_context_get_stats (GstCvclContext *self);
GstContext *gst_cvcl_context_to_gst_context (GstCvclContext *self);
GstCvclContext *gst_cvcl_context_from_gst_context (GstContext *context);

G_END_DECLS
