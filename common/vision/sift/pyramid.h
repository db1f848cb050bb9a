/* SIFT's Gaussian pyramid, laid out as kernels/sift/shared.h describes. */
#pragma once

#include "frame/frame.h"
#include "kernels/sift/shared.h"

#define CVCL_SIFT_MAX_LAYERS 8
#define CVCL_SIFT_MAX_SIGMA 5

typedef struct {
  SiftOctave first;
  gint n_octaves; /* 0 if the frame is too small to hold a keypoint */
  gint layers; /* searched; there are three more planes */
  gboolean upscale;
  guint64 plane, floats; /* in a plane, and in all */
} CvclPyramidLayout;

CvclPyramidLayout cvcl_pyramid_layout (gint width, gint height, gint layers, gboolean upscale);

/* The tiles of this size in `count` octaves from `octave`. */
gsize cvcl_pyramid_count_tiles (SiftOctave octave, gint count, gint columns, gint rows);

/* The blurs that lead from a frame to each layer. */
typedef struct CvclBlurs CvclBlurs;

/* The batch must outlive the blurs. They can run once `programs` are delivered. */
CvclBlurs *cvcl_blurs_new (
    CvclBatch *batch, CvclPrebuild *programs, gint layers, gdouble sigma, gboolean upscale);
void cvcl_blurs_free (CvclBlurs *self); /* accepts NULL */

/* Queues the steps that fill `pyramid`, clear `tally`, and on a GPU set the search's marks.
 * The layout has the blurs' settings. Errors go to the batch. */
void cvcl_blurs_run (CvclBlurs *self, const CvclImage *luma, const CvclPyramidLayout *layout,
    const SiftSearch *search, CvclMem *pyramid, CvclMem *tally);
