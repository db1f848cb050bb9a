/* Which scales of which regions are searched, as OpenCV chooses them, and where they lie in memory.
 */
#pragma once

#include "vision/cascade/cascade.h"
#include "vision/cascade/model.h"

/* What turns a level's windows back into boxes. */
typedef struct {
  guint region;
  gfloat scale;
  gint object_width, object_height;
} CvclCascadeScale;

/* The levels that share the canvas at one time. */
typedef struct {
  GArray *levels; /* CascadeLevel */
  GArray *scales; /* CvclCascadeScale, one for each level */
  GArray *taps; /* gint */
  gsize canvas_size, failure_words, n_windows;
} CvclCascadePass;

/* An array of CvclCascadePass: one, unless the pyramid is too large to keep whole; none if the
 * window fits in no region. */
GPtrArray *cvcl_cascade_plan (const CvclCascadeModel *model, const CvclCascadeParams *params,
    const GstVideoRectangle *regions, guint n_regions);

/* Appends a CascadePlace for each piece of a level that is `columns` by `rows` large. */
void cvcl_cascade_cut (
    GArray *places, gint level, gint columns, gint rows, gint piece_columns, gint piece_rows);
