/* SIFT keypoints with SIFT, RootSIFT or GLOH descriptors. A detector belongs to one thread at a
 * time. */
#pragma once

#include "gstcvclfeatures.h"
#include "vision/sift/pyramid.h"

/* Points in one result. */
#define CVCL_SIFT_MAX_POINTS (1U << 22)

typedef enum {
  CVCL_SIFT_DESCRIPTOR_SIFT,
  CVCL_SIFT_DESCRIPTOR_ROOTSIFT,
  CVCL_SIFT_DESCRIPTOR_GLOH,
  CVCL_SIFT_DESCRIPTOR_NONE,
} CvclSiftDescriptor;

typedef struct {
  gint max_features; /* 0 for all */
  gint layers; /* up to CVCL_SIFT_MAX_LAYERS */
  gdouble contrast_threshold, edge_threshold;
  gdouble sigma; /* up to CVCL_SIFT_MAX_SIGMA */
  gboolean upscale;
  CvclSiftDescriptor descriptor;
} CvclSiftParams;

typedef struct CvclSift CvclSift;

/* The batch must outlive the detector. */
CvclSift *cvcl_sift_new (CvclBatch *batch);
void cvcl_sift_free (CvclSift *self); /* accepts NULL */
G_DEFINE_AUTOPTR_CLEANUP_FUNC (CvclSift, cvcl_sift_free)

/* Takes the parameters for the following frames, and builds their programs. */
gboolean cvcl_sift_configure (CvclSift *self, const CvclSiftParams *params, GError **error);

/* Flushes the batch. The result carries a copy of `settings` (nullable). */
GstCvclFeatures *cvcl_sift_detect (
    CvclSift *self, const CvclImage *luma, const GstStructure *settings, GError **error);
