/* Face and object detection with a network from an ONNX file.
 *
 *   sheet.c     arranges each searched area, upright, on a canvas of the size that the layout wants
 *   engine.c    shares a model among streams, and gathers their sheets
 *   lane.c      on the device: paints the canvases, runs the network, decodes and thresholds
 *   suppress.c  on the host: greedy suppression
 *
 * A cell reports only its best class. Resizing is bilinear, as in the models' own code. */
#pragma once

#include "vision/detector/algorithm.h"
#include "vision/neural/layout.h"

/* docs/elements/cvcldetect.md explains each. */
typedef struct {
  const gchar *model, *labels, *names;
  CvclLayoutKind layout;
  gdouble threshold, overlap;
  gint size;
  guint max_objects;
  CvclNetPrecision precision;

  const gchar *only_name; /* not a property: what to call the class of a model that has one */
} CvclNeuralParams;

extern const CvclAlgorithm cvcl_neural_algorithm;
