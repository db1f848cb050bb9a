/* Object detection with boosted cascades of Haar or LBP features (Viola and Jones 2001; Lienhart
 * and Maydt 2002; Liao et al. 2007), giving the boxes of OpenCV's CPU detectMultiScale.
 *
 * The device resizes the frame to every scale and scans the windows; the host groups the hits.
 * A detector belongs to one thread at a time. */
#pragma once

#include "frame/frame.h"
#include "vision/cascade/group.h"

#define CVCL_CASCADE_MAX_HITS 2000000

typedef struct {
  gdouble scale_factor;
  gint min_neighbors;
  gint min_width, min_height;
  gint max_width, max_height; /* no limit if either is 0 */
  gint min_stddev;
} CvclCascadeParams;

typedef struct CvclCascade CvclCascade;

/* Loads the model and builds its programs. The batch must outlive the detector. */
CvclCascade *cvcl_cascade_new (CvclBatch *batch, const gchar *profile, GError **error);
void cvcl_cascade_free (CvclCascade *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (CvclCascade, cvcl_cascade_free)

/* Queues a search of each region, which must lie in the picture, as a picture of its own. */
void cvcl_cascade_submit (CvclCascade *self, const CvclImage *luma, const CvclCascadeParams *params,
    const GstVideoRectangle *regions, guint n_regions);

/* Returns CvclDetection in the picture's coordinates: by region, then the most neighbours first,
 * then top to bottom. */
GArray *cvcl_cascade_collect (CvclCascade *self, GError **error);
