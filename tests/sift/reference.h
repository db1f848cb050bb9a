/* Plain C for what OpenCV lacks: a pyramid that is not doubled, and GLOH. */
#pragma once

#include "results.h"

/* Gaussian layers 0 to 3 of the first octave of upscale=false, with the default settings. */
typedef struct {
  gint width, height;
  gdouble *layers[4];
} Reference;

Reference *reference_new (const TestImage *image);
void reference_free (Reference *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (Reference, reference_free)

/* Writes the 272 values, not rounded. FALSE if the point is of a later octave. */
gboolean reference_gloh (const Reference *self, GstCvclPoint point, gdouble *bins);
