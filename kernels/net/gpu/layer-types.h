/* The tables that drive layers.cl, and the arguments of attention.cl.
 *
 * A job is one layer, with perhaps a sum after it. Its rows are the output pixels of all the items,
 * and its columns the output channels. A row's depth is the chunks that it reads: each tap's in
 * turn. */
#ifndef CVCL_NET_GPU_LAYER_TYPES_H
#define CVCL_NET_GPU_LAYER_TYPES_H

#include "kernels/net/gpu/types.h"

#define CVCL_LAYER_GROUP 128
#define CVCL_LAYER_MAX_WINDOW 15 /* unless the job is loose */
#define CVCL_LAYER_BLOCK 32 /* the tensor cores' weights lie in squares of this side */
#define CVCL_LAYER_WIDEST 128
#define CVCL_LAYER_RUN 4 /* pixels side by side, whose windows a sliding job reads together */
#define CVCL_LAYER_MAX_ITEMS 32 /* of a launch */
#define CVCL_LAYER_MAX_PIXELS (1 << 25) /* so that their rows can be counted in 31 bits */

/* clang-format off */

/* The tiles of a product: name, rows, columns, depth of a step in channels, and the cycles for which
 * 16 channels of depth keep a compute unit busy. The tensor cores' also say how many warps lie down
 * and across. Their wide tile has a program to itself, for its registers' sake. */
#define CVCL_PORTABLE_TILES(X) \
  X (large,  128, 64, 16, 1600) \
  X (medium, 64,  64, 32, 950) \
  X (tall,   128, 32, 16, 1200) \
  X (thin,   128, 16, 16, 730) \
  X (small,  64,  32, 32, 690) \
  X (tiny,   32,  32, 64, 450)
#define CVCL_MMA_TILES(X) \
  X (large,  128, 64, 32,  195, 2, 2) \
  X (medium, 64,  64, 64,  125, 2, 2) \
  X (tall,   128, 32, 32,  140, 4, 1) \
  X (small,  64,  32, 64,  75,  4, 1) \
  X (tiny,   32,  32, 128, 55,  2, 1) \
  X (least,  16,  32, 128, 42,  1, 1)

typedef enum {
  CVCL_LAYER_large, CVCL_LAYER_medium, CVCL_LAYER_tall, CVCL_LAYER_thin, CVCL_LAYER_small,
  CVCL_LAYER_tiny, CVCL_LAYER_least, CVCL_LAYER_wide, CVCL_LAYER_loose, CVCL_LAYER_sliding
} CvclLayerTile;

/* clang-format on */

typedef enum {
  CVCL_LAYER_PRODUCT,
  CVCL_LAYER_DEPTHWISE,
  CVCL_LAYER_POOL,
  CVCL_LAYER_COPY,
} CvclLayerKind;

/* Any n below 2^31 is divided as n * by >> shift, in 64 bits. */
typedef struct {
  unsigned by, shift;
} CvclDivider;

/* In elements. An aligned one has channels last, and each pixel and group starts on 16 bytes. */
typedef struct {
  int offset, stride_c, stride_x, stride_y;
  int type, aligned;
} CvclLayerView;

/* Chunk q of the depth is in tap q / chunks, which is in row tap * by_size >> 16 of the window. It
 * lies q chunks, tap * next_tap and row * next_row from the window's start, counting 16 bytes. */
typedef struct {
  CvclDivider by_chunks;
  int depth, size, by_size, next_tap, next_row;
  int chunks;
} CvclLayerTaps;

typedef struct __attribute__ ((aligned (16))) {
  CvclLayerTaps taps;
  CvclDivider by_pixels, by_width, by_dilation_x, by_dilation_y;
  CvclNetWindow x, y;
  int pixels, width, in_width, in_height;
  int repeat_x, repeat_y; /* the input is enlarged 2 ^ repeat times */
  int groups, inputs, outputs; /* the last two of a group */
  int weights, bias; /* where they start, in uint4 */
  int pitch; /* in uint4: of a block of columns on tensor cores, else of one channel's depth */
  int group_columns; /* with padding */
  CvclLayerView in, add, out;
  CvclNetActivation activation, after_sum;
  int n_activated;
  float least; /* a quick job's lower bound */

  unsigned char kind, adds, reads_input;
  unsigned char pointwise; /* pixel p reads just pixel p, and rows have no gaps */
  unsigned char loose; /* its input must be read value by value */
  /* It ends in at most SiLU, a sum and a bound, on aligned chunks of halves in rows with no gaps.
   */
  unsigned char quick;
  unsigned char runs; /* it slides one pixel at a time, over rows that are whole runs */
} CvclLayerJob;

/* How a job is cut into tiles, for one number of items. Work is one item's rows times `columns`. */
typedef struct __attribute__ ((aligned (16))) {
  unsigned first; /* tile, in its launch */
  int tile, rows, columns, columns_in_group; /* columns count tiles */
  int level; /* in its launch */
  unsigned work_before, last_work; /* as relay.h wants them */
} CvclLayerCut;

typedef struct {
  unsigned jobs, cuts, firsts; /* in bytes from the table's start; the last repeats each `first` */
  unsigned n_jobs, n_levels, first_item, n_items;
  unsigned input_words, scratch_words; /* of an item */
  float scale;
} CvclLayerLaunch;

#define CVCL_ATTENTION_MAX_DEPTH 128
#define CVCL_ATTENTION_QUERIES(mma) ((mma) ? 64 : 16) /* of a work-group */

typedef struct {
  int offset, strides[4], type, aligned, rows, columns;
} CvclAttentionView;

typedef struct {
  CvclAttentionView queries, keys, values, out;
  int heads; /* the second dimension */
  unsigned scratch_words;
  float scale; /* for a power of 2 */
} CvclAttention;

#endif
