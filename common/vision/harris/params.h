/* The settings of the Harris detector. docs/elements/cvclharris.md explains each. */
#pragma once

#include "vision/detector/properties.h"

#define CVCL_HARRIS_MAX_BLOCK_SIZE 31
#define CVCL_HARRIS_MAX_SIGMA 5
#define CVCL_HARRIS_MAX_DISTANCE 4096

typedef enum {
  CVCL_HARRIS_DESCRIPTOR_NONE,
  CVCL_HARRIS_DESCRIPTOR_BRIEF,
} CvclHarrisDescriptor;

typedef struct {
  gint max_corners;
  gdouble quality_level, min_response, min_distance, k;
  gint block_size;
  gdouble sigma;
  gboolean subpixel;
  CvclHarrisDescriptor descriptor;
} CvclHarrisParams;

extern const CvclPropertyTable cvcl_harris_table;
