/* What all the plugin's elements do alike, whatever their base class. */
#pragma once

#include "cl/batch.h"
#include "frame/map.h"

#define CVCL_VIDEO_CAPS GST_VIDEO_CAPS_MAKE (CVCL_VIDEO_FORMATS)
/* The same in every kind of memory that can be mapped. External GL textures cannot. */
#define CVCL_MAPPABLE_VIDEO_CAPS \
  CVCL_VIDEO_CAPS "; " CVCL_VIDEO_CAPS_IN ("memory:CUDAMemory") "; " CVCL_VIDEO_CAPS_IN ( \
      "memory:DMABuf") "; " CVCL_VIDEO_CAPS_IN ("memory:GLMemory") ", texture-target = 2D"
#define CVCL_VIDEO_CAPS_IN(memory) GST_VIDEO_CAPS_MAKE_WITH_FEATURES (memory, CVCL_VIDEO_FORMATS)
#define CVCL_ANY_VIDEO_CAPS "video/x-raw; video/x-raw(ANY)"
#define CVCL_AUTHOR "The cvcl developers"

/* Adds a "sink" pad template, and a "src" unless the class has one. */
void cvcl_element_class_add_video_pads (gpointer element_class, const gchar *caps);

/* Adds device, interval and device-name. Call it after any cvcl_properties_install(). */
void cvcl_element_class_install_device (gpointer element_class);

/* A new queue on the device that the properties choose. End with cvcl_element_release_context(). */
CvclBatch *cvcl_element_open_device (gpointer element, GError **error);

guint cvcl_element_get_interval (gpointer element);

/* Counts a frame, and says whether to analyse it. A count of 0 makes the next frame due. */
static inline gboolean
cvcl_is_due (guint interval, guint *since_analysed)
{
  if (*since_analysed >= interval)
    *since_analysed = 0;
  return (*since_analysed)++ == 0;
}

/* FALSE for NULL, and for the empty buffer that stands for a gap. */
static inline gboolean
cvcl_buffer_has_pixels (GstBuffer *buffer)
{
  return buffer &&
      !(GST_BUFFER_FLAG_IS_SET (buffer, GST_BUFFER_FLAG_GAP) && gst_buffer_get_size (buffer) == 0);
}

/* The elements that feed a sink pad, the nearest first. */
GPtrArray *cvcl_pad_list_upstream (GstPad *pad);

/* Posts the error on the bus under the fitting GStreamer domain, and returns GST_FLOW_ERROR. */
GstFlowReturn cvcl_element_post_error (gpointer element, const GError *error);

/* Narrows an answered caps query from an element upstream that can also give ordinary memory. Of
 * the other kinds only CUDA memory stays, since only it saves a copy, and not even that where the
 * frames go on from `source` to a sink that never asked for it, such as a bare appsink. */
void cvcl_caps_query_choose_memory (GstQuery *query, GstPad *source);

/* Withdraws GstVideoCropMeta from an answered allocation query, so that upstream really crops and
 * the frame is what its caps say. */
void cvcl_allocation_refuse_crop_meta (GstQuery *query);

/* Puts the pool of the element's context first in an allocation query, if it has a context now
 * and the query is for ordinary memory. */
void cvcl_allocation_offer_pool (GstQuery *query, GstElement *element);
