/* The settings of the SIFT detector. docs/elements/cvclsift.md explains each. */
#pragma once

#include "vision/detector/properties.h"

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

extern const CvclPropertyTable cvcl_sift_table;
