/* A chain of layers as the CPU's one kernel reads it. The stages run in the order of the fields,
 * and any may be absent. Channels go in blocks of CPU_LANES, which is one vector. */
#ifndef CVCL_NET_CPU_JOB_H
#define CVCL_NET_CPU_JOB_H

#include "kernels/net/types.h"

#define CPU_LANES 16
#define CPU_MAX_DEPTH 6144 /* inputs of one dense sum */
#define CPU_MAX_BETWEEN 64 /* channels between two dense layers */
#define CPU_MAX_BLOCKS 16 /* of a tile */
#define CPU_RING 2560 /* vectors */
#define CPU_LINE 512 /* vectors */

/* In elements of the tensor's type. */
typedef struct {
  int offset, channel, row, pixel;
} CpuView;

typedef struct {
  CvclNetActivation activation;
  int n_channels; /* that it applies to */
} CpuFinish;

/* Each block of output channels has a vector of biases, then `depth` vectors of weights, ordered by
 * row, column and input channel. */
typedef struct {
  int depth; /* 0 if there is no such layer */
  int weights; /* in vectors */
  float least; /* a lower bound on the sums, which serves for Relu without a pass of its own */
  CpuFinish finish;
} CpuSums;

typedef enum {
  CPU_NO_FILTER,
  CPU_DEPTHWISE,
  CPU_MAXIMUM,
} CpuFilter;

typedef struct {
  CpuView input;
  int from_input, type; /* whether it is in the network's input, and its CvclNetType */
  int in_channels, in_height, in_width;

  /* The window of the first dense layer. Without one, the strides are how often pixels repeat. */
  CvclNetWindow gather_y, gather_x;
  CpuSums before; /* a dense layer that feeds `dense`, which is then 1x1 */
  CpuSums dense;
  int channels, ring_height, ring_width; /* of what those make */

  int filter;
  CvclNetWindow y, x;
  CpuSums depthwise;

  int pool; /* 2 for the maximum of each 2x2, else 1 */
  int adds;
  CpuView operand;
  CpuFinish sum;
  CpuView output;
  int streams; /* the output is aligned, and too large to be in a cache when it is read */

  /* Tiles divide what is pooled, by blocks first, then by columns, then by rows. */
  int height, width;
  int tile_blocks, tile_height, tile_width;
  int n_tiles;
} CpuJob;

#endif
