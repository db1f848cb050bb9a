/* RANSAC (Fischler and Bolles) with a truncated quadratic score. The device draws, solves and
 * scores the samples, which favour the links with the nearest descriptors; the host refines the
 * best few by Gauss-Newton. The seed is fixed, so equal input gives equal output.
 *
 * It belongs to its batch's thread. */
#pragma once

#include "cl/batch.h"
#include "vision/homography/model.h"

typedef struct CvclRansac CvclRansac;

CvclRansac *cvcl_ransac_new (CvclBatch *batch);
void cvcl_ransac_free (CvclRansac *self); /* accepts NULL */
G_DEFINE_AUTOPTR_CLEANUP_FUNC (CvclRansac, cvcl_ransac_free)

/* Lengths are in the links' units. */
typedef struct {
  GstCvclModel model;
  gdouble threshold;
  gdouble reference_scale; /* as in a CvclMapping */
  gboolean any; /* accept what no camera could see */
  gboolean hasty; /* give up unless three links in four agree */
} CvclQuest;

/* FALSE if there is no mapping, or the device failed, which the batch then tells. */
gboolean cvcl_ransac_find (
    CvclRansac *self, const CvclQuest *quest, const CvclLinks *links, CvclMapping *found);
