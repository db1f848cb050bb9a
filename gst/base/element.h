/* What all the plugin's elements do alike, whatever their base class. */
#pragma once

#include "cl/upload.h"

#define CVCL_VIDEO_CAPS GST_VIDEO_CAPS_MAKE (CVCL_VIDEO_FORMATS)
#define CVCL_AUTHOR "The cvcl developers"

/* Adds "sink" and "src" pad templates for CVCL_VIDEO_CAPS. */
void cvcl_element_class_add_video_pads (gpointer element_class);

/* Posts the error on the bus under the fitting GStreamer domain, and returns GST_FLOW_ERROR. */
GstFlowReturn cvcl_element_post_error (gpointer element, const GError *error);

/* Withdraws GstVideoCropMeta from an answered allocation query, so that upstream really crops and
 * the frame is what its caps say. */
void cvcl_allocation_refuse_crop_meta (GstQuery *query);

/* Puts the context's buffer pool first in an allocation query. */
void cvcl_allocation_offer_pool (GstQuery *query, GstCvclContext *context);
