/* The base class of the analysing elements. It owns the context, the queue, the pool, luma, events
 * and error posting; a subclass is a property table and an analyse function.
 *
 * All virtual functions are serialised with each other. */
#pragma once

#include <gst/base/gstbasetransform.h>

#include "base/element.h"
#include "base/properties.h"
#include "vision/luma/luma.h"

typedef struct {
  GstBuffer *buffer; /* writable as to meta; its pixels may be shared */
  const GstVideoInfo *info;
  const CvclImage *luma; /* queued on the batch; NULL if the class ignores pixels */
  gconstpointer params; /* the struct of the class's property table */
  const GstStructure *settings; /* the same, by property name */
} CvclFrame;

#define GST_TYPE_CVCL_FILTER (gst_cvcl_filter_get_type ())
G_DECLARE_DERIVABLE_TYPE (GstCvclFilter, gst_cvcl_filter, GST, CVCL_FILTER, GstBaseTransform)

struct _GstCvclFilterClass {
  GstBaseTransformClass parent_class;

  const CvclPropertyTable *table;
  gboolean ignores_pixels;

  /* Optional. Runs on starting, and before a frame if a property has changed. The batch is the same
   * until release. */
  gboolean (*configure) (
      GstCvclFilter *self, CvclBatch *batch, gconstpointer params, GError **error);
  /* Attaches a result to the frame. */
  gboolean (*analyse) (GstCvclFilter *self, CvclFrame *frame, GError **error);
  /* Optional. Runs after analyse has succeeded and the frame is unmapped, so it may write pixels.
   */
  gboolean (*finish) (GstCvclFilter *self, CvclFrame *frame, GError **error);
  /* Optional. The next frame does not follow the last: there was a flush or a change of caps. */
  void (*reset) (GstCvclFilter *self);
  /* Frees what configure and analyse made. Runs on stopping, and after a failed start. */
  void (*release) (GstCvclFilter *self);
};

/* Sets `table` and installs its properties. */
void gst_cvcl_filter_class_set_properties (
    GstCvclFilterClass *klass, const CvclPropertyTable *table);
