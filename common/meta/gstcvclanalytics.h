/* Objects as GstAnalytics metadata, where GStreamer has it. Not installed, and not exported. */
#pragma once

#include "gstcvclobjects.h"

#ifdef CVCL_HAVE_ANALYTICS

/* Adds a detection for each object, with its track and its parent. An object that the frame has
 * already, by id, is brought up to date instead. */
G_GNUC_INTERNAL void cvcl_analytics_add (GstBuffer *buffer, GstCvclObjects *objects);

#else

static inline void
cvcl_analytics_add (GstBuffer *buffer, GstCvclObjects *objects)
{
}

#endif
