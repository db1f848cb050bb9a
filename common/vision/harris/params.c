#include "vision/harris/params.h"

static const GEnumValue descriptor_values[] = {
  { CVCL_HARRIS_DESCRIPTOR_NONE, "No descriptors", "none" },
  { CVCL_HARRIS_DESCRIPTOR_BRIEF, "256-bit BRIEF, turned with the corner", "brief" },
  { 0 },
};

static const CvclProperty properties[] = {
  CVCL_PROP_INT (CvclHarrisParams, max_corners, "max-corners",
      "Keep this many of the strongest corners (0: all)", 0, G_MAXINT, 1000, PLAYING),
  CVCL_PROP_DOUBLE (CvclHarrisParams, quality_level, "quality-level",
      "A corner must exceed this fraction of the frame's largest response", 0, 1, 0.01, PLAYING),
  CVCL_PROP_DOUBLE (CvclHarrisParams, min_response, "min-response",
      "A corner must reach this response (a right angle of white on black has 0.1)", 0, G_MAXFLOAT,
      0, PLAYING),
  CVCL_PROP_DOUBLE (CvclHarrisParams, min_distance, "min-distance",
      "Drop a corner nearer than this many pixels to a stronger one", 0, CVCL_HARRIS_MAX_DISTANCE,
      5, PLAYING),
  CVCL_PROP_DOUBLE (CvclHarrisParams, k, "k", "Weight of the trace; more rejects more edges", 0,
      0.25, 0.04, PLAYING),
  CVCL_PROP_INT (CvclHarrisParams, block_size, "block-size", "Side of the box window in pixels", 2,
      CVCL_HARRIS_MAX_BLOCK_SIZE, 3, PLAYING),
  CVCL_PROP_DOUBLE (CvclHarrisParams, sigma, "sigma",
      "Use a Gaussian window with this standard deviation in pixels (0: the box window)", 0,
      CVCL_HARRIS_MAX_SIGMA, 0, PLAYING),
  CVCL_PROP_BOOL (CvclHarrisParams, subpixel, "subpixel",
      "Refine positions to a fraction of a pixel", FALSE, PLAYING),
  CVCL_PROP_ENUM (CvclHarrisParams, descriptor, "descriptor", "How to describe each corner",
      "GstCvclHarrisDescriptor", descriptor_values, CVCL_HARRIS_DESCRIPTOR_NONE, PLAYING),
};

const CvclPropertyTable cvcl_harris_table =
    CVCL_PROPERTY_TABLE ("cvclharris", CvclHarrisParams, properties);
