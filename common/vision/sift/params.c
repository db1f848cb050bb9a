#include "vision/sift/params.h"

#include "vision/sift/pyramid.h"

static const GEnumValue descriptor_values[] = {
  { CVCL_SIFT_DESCRIPTOR_SIFT, "128 bytes, interchangeable with OpenCV's", "sift" },
  { CVCL_SIFT_DESCRIPTOR_ROOTSIFT, "128 bytes, the square roots of SIFT's", "rootsift" },
  { CVCL_SIFT_DESCRIPTOR_GLOH, "272 bytes, over rings and sectors", "gloh" },
  { CVCL_SIFT_DESCRIPTOR_NONE, "Points only", "none" },
  { 0 },
};

static const CvclProperty properties[] = {
  CVCL_PROP_INT (CvclSiftParams, max_features, "max-features",
      "Keep this many of the strongest points (0: all)", 0, G_MAXINT, 0, PLAYING),
  CVCL_PROP_INT (CvclSiftParams, layers, "layers", "Scales searched in each octave", 1,
      CVCL_SIFT_MAX_LAYERS, 3, PLAYING),
  CVCL_PROP_DOUBLE (CvclSiftParams, contrast_threshold, "contrast-threshold",
      "Drop points whose response is below this divided by layers", 0, 1, 0.04, PLAYING),
  CVCL_PROP_DOUBLE (CvclSiftParams, edge_threshold, "edge-threshold",
      "Drop points that curve this many times more one way than the other", 1, 1e6, 10, PLAYING),
  CVCL_PROP_DOUBLE (CvclSiftParams, sigma, "sigma", "Blur of each octave's first layer", 0.5,
      CVCL_SIFT_MAX_SIGMA, 1.6, PLAYING),
  CVCL_PROP_BOOL (CvclSiftParams, upscale, "upscale",
      "Double the frame first: finds the smallest points, at four times the cost", TRUE, PLAYING),
  CVCL_PROP_ENUM (CvclSiftParams, descriptor, "descriptor", "How to describe each point",
      "GstCvclSiftDescriptor", descriptor_values, CVCL_SIFT_DESCRIPTOR_SIFT, PLAYING),
};

const CvclPropertyTable cvcl_sift_table =
    CVCL_PROPERTY_TABLE ("cvclsift", CvclSiftParams, properties);
