/* The base class of an element with a "depth" pad and, on request, a "color" pad. Like
 * GstCvclFilter it owns the device, the frames, events, queries, QoS and error posting.
 *
 * Whichever stream completes a pair processes and pushes it. GstAggregator would hand every frame
 * to a thread of its own, and report its errors a frame late. Virtual functions are serialised. */
#pragma once

#include "base/element.h"
#include "frame/frame.h"

#define GST_TYPE_CVCL_PAIR_FILTER (gst_cvcl_pair_filter_get_type ())
G_DECLARE_DERIVABLE_TYPE (
    GstCvclPairFilter, gst_cvcl_pair_filter, GST, CVCL_PAIR_FILTER, GstElement)

struct _GstCvclPairFilterClass {
  GstElementClass parent_class;

  /* The frames are open. `color` and `output`, which is writable as to meta, may be NULL. */
  gboolean (*analyse) (GstCvclPairFilter *self, CvclFrame *depth, CvclFrame *color,
      GstClockTime time, GstBuffer *output, GError **error);
  /* The next frame does not follow the last: there was a flush or a new depth stream. */
  void (*reset) (GstCvclPairFilter *self);
  /* Frees what was made on the frames' batch. */
  void (*release) (GstCvclPairFilter *self);
};
