/* The 3x3 maxima of the Harris response that pass both thresholds, strongest first. */
#pragma once

#include "frame/frame.h"
#include "kernels/harris/shapes.h"
#include "vision/harris/params.h"

typedef struct CvclPeakFinder CvclPeakFinder;

typedef struct {
  const guint64 *keys; /* valid until the next search */
  const HarrisRivals *rivals; /* of each key; NULL unless the device has listed them */
  guint count;
  gboolean complete; /* else there may be weaker ones */
  gfloat scale; /* from a key's strength to OpenCV's response */
} CvclPeaks;

#define CVCL_PEAK_X(key) ((guint) (key) &0xffff)
#define CVCL_PEAK_Y(key) ((guint) (key) >> 16)

static inline gfloat
cvcl_peak_strength (guint64 key)
{
  return ((union {
    guint32 bits;
    gfloat value;
  }){ key >> 32 })
      .value;
}

/* The length of the window that the settings ask for. */
gint cvcl_harris_window_length (const CvclHarrisParams *params);

CvclPeakFinder *cvcl_peak_finder_new (CvclBatch *batch);
void cvcl_peak_finder_free (CvclPeakFinder *self);

/* Queues a search for all peaks, or at least the `wanted` strongest. The image and the settings
 * must last until cvcl_peak_finder_finish(), which flushes the batch. */
void cvcl_peak_finder_start (
    CvclPeakFinder *self, const CvclImage *image, const CvclHarrisParams *params, guint wanted);
gboolean cvcl_peak_finder_finish (CvclPeakFinder *self, CvclPeaks *peaks, GError **error);
