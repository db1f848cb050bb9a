/* One area of a frame on its way through a network: where it lies on the canvas, and what was
 * found. */
#pragma once

#include "frame/frame.h"
#include "vision/neural/layout.h"

/* YuNet breaks a face into pieces from about this size, in pixels of the canvas. */
#define CVCL_YUNET_LARGEST_FACE 400

typedef struct {
  NeuralCanvas canvas;
  CvclProjection shapes[2]; /* of the tiles */
  CvclColor color; /* with its channels in the network's order */
  gfloat threshold;

  /* Set by the engine. */
  GArray *hits; /* NeuralHit, in any order */
  GError *error;
  gboolean done;
} CvclSheet;

/* Arranges an area, as it is displayed, with `size` as its longer side (0: the layout's own). */
void cvcl_sheet_init (CvclSheet *self, const CvclModelLayout *model, CvclFrame *frame,
    GstVideoRectangle area, gint size, gfloat threshold);
void cvcl_sheet_clear (CvclSheet *self);

/* From a tile's part of the canvas to the stored frame, on coordinates whose integers are edges. */
void cvcl_sheet_to_stored (const CvclSheet *self, guint tile, gdouble *x, gdouble *y);
