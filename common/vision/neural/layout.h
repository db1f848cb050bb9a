/* The ways in which detection networks want their input and give their boxes. */
#pragma once

#include "kernels/neural/types.h"
#include "net/net.h"

#define CVCL_NEURAL_MAX_SIZE 8192

typedef enum {
  CVCL_LAYOUT_AUTO,
  CVCL_LAYOUT_YUNET,
  CVCL_LAYOUT_YOLOX,
  CVCL_LAYOUT_YOLO,
} CvclLayoutKind;

typedef struct {
  CvclLayoutKind kind;
  const gchar *name, *kernel;
  gdouble threshold, overlap; /* the defaults */
  gboolean bgr, centred;
  gfloat scale; /* of the input's bytes */
  gint background;
} CvclLayout;

/* A layout as one model has it. */
typedef struct {
  const CvclLayout *layout;
  gint width, height; /* of the input that the file declares; 0 if it is open */
  guint n_classes;
  guint heads[NEURAL_LEVELS][4]; /* which outputs are YuNet's cls, obj, bbox and kps */
} CvclModelLayout;

/* Recognises the layout, or checks the one that is `wanted`, and makes the network for it. */
CvclNet *cvcl_layout_open (CvclModelLayout *self, CvclBatch *batch, CvclNetModel *model,
    const gchar *path, CvclLayoutKind wanted, CvclNetPrecision precision, GError **error);

/* Prepares the network for a canvas, and checks that its outputs are then what decoding reads.
 * Returns the number of cells, or 0. */
guint cvcl_layout_prepare (
    const CvclModelLayout *self, CvclNet *net, gint width, gint height, GError **error);

/* Appends the kernel's own arguments, after the network has been queued. They point into `room`. */
typedef struct {
  NeuralHeads heads;
  cl_int n_classes;
} CvclDecodeArgs;
void cvcl_layout_get_args (
    const CvclModelLayout *self, const CvclNet *net, CvclDecodeArgs *room, CvclArg *args);
