/* Quality of service as GstBaseTransform gives it, for an element that has another base class. The
 * element's object lock guards the struct, and these functions take it. */
#pragma once

#include <gst/gst.h>

typedef struct {
  GstClockTime earliest; /* the running time before which frames come too late */
  gdouble proportion;
  guint64 processed, dropped;
} CvclLateness;

void cvcl_lateness_reset (CvclLateness *self, GstElement *element);
void cvcl_lateness_update (CvclLateness *self, GstElement *element, GstEvent *qos);

/* Whether the frame should be dropped. If so, posts a QoS message. */
gboolean cvcl_lateness_check (
    CvclLateness *self, GstElement *element, const GstSegment *segment, GstBuffer *frame);
