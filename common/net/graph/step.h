/* A network at one input shape, as steps over strided tensors. */
#pragma once

#include "kernels/net/types.h"
#include "net/graph/types.h"

typedef enum {
  CVCL_NET_SCRATCH,
  CVCL_NET_INPUT,
  CVCL_NET_CONSTANTS,
} CvclNetPlace;

typedef struct {
  gdouble low, high;
} CvclNetRange;

/* A view of a buffer. Offset and strides count elements of `type`, and no stride is negative. Once
 * scheduled, `place` and `type` are final and the offset counts from the start of an item's memory
 * in that place; buffers start on 256 bytes. The stride of a dimension of 1 means nothing. */
typedef struct {
  guint buffer;
  CvclNetPlace place;
  CvclNetType type;
  guint rank;
  gint64 offset, dims[CVCL_NET_MAX_RANK], strides[CVCL_NET_MAX_RANK];
  /* ONNX's type for integers and booleans, which the device holds as exact floats; else 0. */
  gint integer;
  CvclNetRange range; /* of computed integers; infinite where it depends on the data */
} CvclNetTensor;

typedef enum {
  CVCL_NET_DENSE, /* a convolution of one group */
  CVCL_NET_DEPTHWISE, /* one of a group for each channel, in and out */
  CVCL_NET_GROUPED, /* any other convolution */
  CVCL_NET_MAX_POOL, /* padding is left out of the maximum */
  CVCL_NET_ADD, /* adds `operand`, which has the layer's shape and is in scratch memory */
  CVCL_NET_REPEAT, /* output (y, x) is input (y / y.stride, x / x.stride) */
} CvclNetLayerKind;

typedef struct {
  gint channels, height, width;
} CvclNetExtent;

typedef struct {
  CvclNetLayerKind kind;
  CvclNetExtent in, out;
  CvclNetWindow y, x; /* { 1, 1, 0, 1 } for ADD */
  gint groups;
  /* Of convolutions, until the plan is packed: [out][in / groups][y][x], and [out], never NULL. */
  const gfloat *weights, *bias;
  CvclNetTensor operand;
  /* Follows a convolution or ADD, on channels below `n_activated`. That is all of them except in
   * the merged heads of a detector, of which some end in a sigmoid. */
  CvclNetActivation activation;
  gint n_activated;
} CvclNetLayer;

#define CVCL_NET_MAX_LAYERS 10

typedef enum {
  CVCL_NET_CHAIN, /* `layers`, each feeding the next, from `input` to `output` */
  CVCL_NET_MAP, /* activation ((input `arithmetic` other) `then` third), all of one shape */
  CVCL_NET_KERNEL, /* `kernel`, from `input` and perhaps `other` and `third` to `output` */
  /* softmax (scale input other') third, over the last two of four dimensions: queries of M by D,
   * keys of N by D and values of N by E give M by E. All are in scratch memory, with any strides.
   * There is one only if the backend takes it. */
  CVCL_NET_ATTENTION,
} CvclNetStepKind;

/* How a kernel's work is shared out. Each has a header in kernels/net/plain. */
typedef enum {
  CVCL_NET_BY_ELEMENTS, /* views.h: a work-item for each element of the output */
  /* vectors.h: all tensors have the output's shape, but for the input along the step's `axes`,
   * which the kernel indexes itself */
  CVCL_NET_BY_VECTORS,
  /* rows.h: all tensors have one shape, but along the step's one axis, where the rows lie */
  CVCL_NET_BY_ROWS,
  CVCL_NET_BY_GROUPS, /* likewise, and a row has a whole work-group */
} CvclNetWalk;

/* A kernel that needs no backend. Its operator declares it. */
typedef struct {
  const gchar *source, *name;
  CvclNetWalk walk;
  gboolean reads_other, reads_third;
  gboolean channels_last; /* by elements, it sees tensors of N, C, H, W as N, H, W, C */
} CvclNetKernel;

/* A source is compiled whole, so long kernels each have their own. */
extern const char cvcl_source_net_plain_expect[], cvcl_source_net_plain_index[],
    cvcl_source_net_plain_map[], cvcl_source_net_plain_normalise[], cvcl_source_net_plain_reduce[],
    cvcl_source_net_plain_softmax[], cvcl_source_net_plain_steps[], cvcl_source_net_plain_top[],
    cvcl_source_net_plain_where[];

/* A chain's tensors have the dimensions N, C, H, W. Its output is in scratch memory, with channels
 * last (strides[1] is 1), and may be some of the channels of a wider buffer, at any alignment. Its
 * input is never a constant. It usually lies likewise, but may have any strides and type. */
typedef struct {
  CvclNetStepKind kind;
  CvclNetTensor input, other, output;
  guint level; /* steps of one level are independent, in their memory too */

  guint n_layers;
  CvclNetLayer layers[CVCL_NET_MAX_LAYERS];
  CvclNetArithmetic arithmetic;
  CvclNetActivation activation;
  const CvclNetKernel *kernel;

  CvclNetTensor third;
  CvclNetArithmetic then; /* a sum, difference or product, if any */
  guint axes; /* a bit for each */
  gint mode; /* these mean what the kernel says */
  gfloat settings[2];
  gfloat scale; /* of attention */
} CvclNetStep;
