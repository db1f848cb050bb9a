/* Runs a network from an ONNX file on the device: tensors in, tensors out. */
#pragma once

#include "cl/batch.h"
#include "net/onnx/model.h"

CvclNetModel *cvcl_net_model_load (const gchar *path, GError **error);

/* For those who suppress by themselves: see cvcl_net_model_get_cut(). */
CvclNetModel *cvcl_net_model_load_dense (const gchar *path, GError **error);

/* Float32 values. Element (i, j, ...) of item n is at
 * offset + n * item_stride + i * strides[0] + j * strides[1] + ..., counted in floats. */
typedef struct {
  CvclMem *mem; /* borrowed */
  CvclNetShape shape;
  gint64 offset, item_stride, strides[CVCL_NET_MAX_RANK];
} CvclNetOutput;

/* The outputs for an input of that shape, with no device and so only their shapes. Free them. */
CvclNetOutput *cvcl_net_model_foresee_outputs (
    const CvclNetModel *self, const CvclNetShape *input, GError **error);

/* A model's weights, programs and scratch memory on one device. It belongs to one thread at a time,
 * and the batch must outlive it. */
typedef struct CvclNet CvclNet;

CvclNet *cvcl_net_new (CvclBatch *batch, CvclNetModel *model, CvclNetInput input,
    CvclNetPrecision precision, GError **error);
void cvcl_net_free (CvclNet *self); /* accepts NULL */
G_DEFINE_AUTOPTR_CLEANUP_FUNC (CvclNet, cvcl_net_free)

/* Chooses the shape of one input, such as 1x3xHxW, whatever the file declares; fails if the graph
 * does not work at that shape. Only the first call compiles. Recent shapes are remembered, so that
 * going back to one is cheap. A file with a fixed batch also takes a batch of 1. */
gboolean cvcl_net_prepare (CvclNet *self, const CvclNetShape *input, GError **error);
/* Also hurries `others` (nullable), behind the network's own programs, which take longer. */
gboolean cvcl_net_prepare_beside (
    CvclNet *self, const CvclNetShape *input, CvclPrebuild *others, GError **error);

/* With a shape for each input that is not bound. An item is then all of them as packed floats, one
 * after another. */
gboolean cvcl_net_prepare_all (
    CvclNet *self, const CvclNetShape *inputs, guint n_inputs, GError **error);

/* After prepare: the scratch memory that each item of a run takes. */
gsize cvcl_net_get_item_bytes (const CvclNet *self);

/* Queues the network for `n_items` inputs that follow each other in `input`, in the same launches.
 * An item's outputs do not depend on its company, to the bit. Errors go to the batch. */
void cvcl_net_run (CvclNet *self, CvclMem *input, guint n_items);

/* The shape is valid after prepare; the rest after run, until the next call of either. */
CvclNetOutput cvcl_net_get_output (const CvclNet *self, guint index);

/* What one step must do for one item. */
typedef struct {
  gchar name[200];
  gdouble operations, bytes, weights;
} CvclNetWork;

/* For a profile, before the first prepare: each step runs by itself, and the watcher is called once
 * it is queued. */
typedef void (*CvclNetWatcher) (guint index, const CvclNetWork *work, gpointer data);
void cvcl_net_watch (CvclNet *self, CvclNetWatcher watcher, gpointer data);
