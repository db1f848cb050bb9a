/* The base class of the filters that act on the results in a frame, with no OpenCL. Allocation is
 * left to the elements on either side.
 *
 * All virtual functions are serialised with each other. */
#pragma once

#include <gst/base/gstbasetransform.h>

#include "base/element.h"
#include "base/properties.h"

#define GST_TYPE_CVCL_CONSUMER (gst_cvcl_consumer_get_type ())
G_DECLARE_DERIVABLE_TYPE (GstCvclConsumer, gst_cvcl_consumer, GST, CVCL_CONSUMER, GstBaseTransform)

struct _GstCvclConsumerClass {
  GstBaseTransformClass parent_class;

  const CvclPropertyTable *table;

  /* The buffer is writable as to meta; mapping it for writing may copy its pixels. `params` is the
   * struct of the property table. */
  gboolean (*consume) (GstCvclConsumer *self, GstBuffer *buffer, const GstVideoInfo *info,
      gconstpointer params, GError **error);
  /* Forgets earlier frames. Runs on a flush, a new stream, a new frame size, and on stopping. */
  void (*reset) (GstCvclConsumer *self);
};

/* Sets `table` and installs its properties. */
void gst_cvcl_consumer_class_set_properties (
    GstCvclConsumerClass *klass, const CvclPropertyTable *table);
