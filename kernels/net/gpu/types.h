/* The tables that drive chains.cl.
 *
 * A job is one chain, cut into tiles. A work-group takes a tile through the job's stages in local
 * memory, where a pixel is a row of chunks, and a chunk is eight channels. */
#ifndef CVCL_NET_GPU_TYPES_H
#define CVCL_NET_GPU_TYPES_H

#include "kernels/net/types.h"

#define CVCL_TILE_GROUP 256
#define CVCL_TILE_WARPS (CVCL_TILE_GROUP / 32)
#define CVCL_TILE_MAX_STAGES 14
#define CVCL_TILE_MAX_TAPS 768
#define CVCL_TILE_MAX_SPANS 4
#define CVCL_RELAY_COUNTER_WORDS 32 /* gives each counter a cache line */

/* n / d is n * (2^20 / d + 1) >> 20, for n below 4096 and d up to this. */
#define CVCL_TILE_MAX_DIVISOR 256
#define CVCL_TILE_DIVISION_BITS 20

typedef enum {
  CVCL_TILE_LOAD,
  CVCL_TILE_LOAD_PAIRS, /* of pictures: two pixels make one chunk */
  CVCL_TILE_ADD,
  CVCL_TILE_ACTIVATE, /* for the activations that the tensor cores' stages lack */
  CVCL_TILE_STORE,
  CVCL_TILE_EDGE, /* writes `least` wherever the tile lies outside the map */
  CVCL_TILE_DENSE,
  CVCL_TILE_DEPTHWISE_MMA, /* of nine taps */
  CVCL_TILE_DEPTHWISE,
  CVCL_TILE_POOL,
} CvclTileKind;

/* A by_X divides by X. Places in local memory count chunks. The fields marked * are the first
 * tile's, until a work-group adapts its own copy. */
typedef struct __attribute__ ((aligned (16))) {
  /* The tile that the stage leaves, or stores. */
  int kind, chunks, to, pitch;
  int width, pixels;
  unsigned by_width, by_chunks;
  int left, top; /* * */
  int map_width, map_height;
  int first_chunk; /* * */
  int clears; /* * the tile reaches outside the map, where this stage must overwrite it */
  unsigned least; /* a bound or a filling, as a word of a chunk */
  int n_activated;
  CvclNetActivation activation;
  int channels;

  /* Pixel p, in row y, of a window stage reads from + p * from_x + y * from_skip + each tap. */
  int from, from_x, from_skip, first_tap;
  int n_taps;
  int weights, record; /* where its records start, and the length of each, in uint4 */
  int sharing; /* 2 ^ sharing warps work on the same channels */

  /* The tensor of a stage that loads or stores. */
  int offset, stride_c, stride_x, stride_y;
  unsigned item; /* * */
  unsigned char type, is_input, repeat_x, repeat_y; /* it is enlarged 2 ^ repeat times */
  short in_chunks; /* its chunks are whole and aligned */

  /* From one tile to the next. */
  short step_chunks;
  unsigned short step_x, step_y;
} CvclTileStage;

/* Weights that a tile will read, in uint4. Each slice's are a `step` further on. */
typedef struct __attribute__ ((aligned (16))) {
  unsigned start, length, step;
} CvclTileSpan;

typedef struct __attribute__ ((aligned (16))) {
  int first_tile, n_tiles, columns, slices;
  int n_stages;
  int level, tiles_before; /* the level's place in its launch, and the tiles of the one before */
  int last_tiles; /* the tiles of its level if that is the last, else 0 */
  int slice; /* set by the work-group */
  CvclTileSpan spans[CVCL_TILE_MAX_SPANS + 1]; /* the first ones, up to one of no length */
  CvclTileStage stages[CVCL_TILE_MAX_STAGES];
  unsigned short taps[CVCL_TILE_MAX_TAPS];
  unsigned sink[32]; /* for copies that only fill the cache */
} CvclTileJob;

#endif
