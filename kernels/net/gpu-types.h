/* The tables that drive gpu.cl.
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
#define CVCL_TILE_COUNTER_WORDS 32 /* gives each counter a cache line */

typedef enum {
  CVCL_TILE_LOAD,
  CVCL_TILE_LOAD_PAIRS, /* of pictures: two pixels make one chunk */
  CVCL_TILE_ADD,
  CVCL_TILE_STORE,
  CVCL_TILE_EDGE, /* writes `fill` wherever the tile lies outside the map */
  CVCL_TILE_DENSE,
  CVCL_TILE_DEPTHWISE,
  CVCL_TILE_DEPTHWISE_MMA, /* of nine taps */
  CVCL_TILE_POOL,
} CvclTileKind;

/* A by_X divides by X: see quotient(). Places in local memory count chunks. */
typedef struct __attribute__ ((aligned (16))) {
  /* The tile that the stage leaves, or stores. */
  int kind, chunks, to, pitch;
  int width, pixels;
  unsigned by_width, by_chunks;
  /* Tile (i, j) starts at (i * step_x - back_x, j * step_y - back_y) of its map. */
  int step_x, step_y, back_x, back_y;
  int map_width, map_height;
  int slice_chunks; /* from one slice's channels to the next's; 0 if the stage has them all */
  float fill;

  CvclNetActivation activation;
  int n_activated;

  /* Pixel (x, y) of a window stage reads from + x * from_x + y * from_y + each of its taps. */
  int from, from_x, from_y, first_tap;
  int n_taps;
  int weights, record; /* where its records start, and the length of each, in uint4 */
  int sharing; /* 2 ^ sharing warps work on the same channels */

  /* The tensor of a stage that loads or stores. */
  int offset, stride_c, stride_x, stride_y;
  int type, channels, in_chunks, is_input; /* in_chunks: its chunks are whole and aligned */
  unsigned by_repeat_x, by_repeat_y;
} CvclTileStage;

typedef struct __attribute__ ((aligned (16))) {
  int first_tile, n_tiles, columns, slices;
  int n_stages;
  int level, tiles_before; /* the level's place in its launch, and the tiles of the one before */
  int last_tiles; /* the tiles of its level if that is the last, else 0 */
  CvclTileStage stages[CVCL_TILE_MAX_STAGES];
  unsigned short taps[CVCL_TILE_MAX_TAPS];
} CvclTileJob;

#endif
