#pragma once
#include "vision/luma/luma.h"
typedef struct {
  gdouble scale_factor;
  gint min_neighbors, min_width, min_height, max_width, max_height, min_stddev;
} CvclCascadeParams;
typedef struct CvclCascade CvclCascade;
