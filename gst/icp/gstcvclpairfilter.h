/* The base class of an element with a "depth" pad and, on request, a "color" pad. It owns the pads,
 * pairing, events, queries and QoS.
 *
 * It has no thread of its own: whichever stream completes a pair processes and pushes it. With
 * depth alone it is therefore an ordinary synchronous filter. All virtual functions are serialised.
 */
#pragma once

#include "base/element.h"
#include "icp/pairing.h"

#define GST_TYPE_CVCL_PAIR_FILTER (gst_cvcl_pair_filter_get_type ())
G_DECLARE_DERIVABLE_TYPE (
    GstCvclPairFilter, gst_cvcl_pair_filter, GST, CVCL_PAIR_FILTER, GstElement)

struct _GstCvclPairFilterClass {
  GstElementClass parent_class;

  /* Returns the context for the pool, borrowed until stop. Stop also runs after a failed start. */
  GstCvclContext *(*start) (GstCvclPairFilter *self, GError **error);
  void (*stop) (GstCvclPairFilter *self);
  /* The next frame does not follow the last. */
  void (*reset) (GstCvclPairFilter *self);
  /* The step has a depth frame. Its output frame, if any, is writable as to meta. */
  gboolean (*analyse) (GstCvclPairFilter *self, const CvclStep *step, GError **error);
};
