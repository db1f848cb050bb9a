/* Shapes and records that the host shares with the Harris kernels. */
#ifndef HARRIS_SHAPES_H
#define HARRIS_SHAPES_H

/* A tile is TILE_COLUMNS gradients wide. The window and the 3x3 maximum use up its margins. */
#define TILE_COLUMNS 256
#define TILE_WIDTH(taps) (TILE_COLUMNS - 1 - (taps))
#define TILE_HEIGHT(gpu, taps) (!(gpu) ? 64 : (taps) <= 9 ? 16 : 8) /* to fit local memory */

/* Items that work on one corner. */
#define CORNER_LANES(gpu) ((gpu) ? 32 : 1)

#define BRIEF_BYTES 32
#define BRIEF_RADIUS 15 /* of the patch */
#define BRIEF_REACH 13 /* of a sample's centre */

/* The running totals of a frame. */
typedef struct {
  unsigned int count; /* of peaks, including those that found no room */
  unsigned int strongest; /* the bits of the largest response, or 0 */
} HarrisTally;

#define RIVAL_GROUP 256
#define RIVAL_LANES 64
#define MAX_RIVALS 8

/* The stronger peaks that are too near to a peak, in any order, and then the peak's own rank. A
 * list that is full may be incomplete. */
typedef struct {
  unsigned short ranks[MAX_RIVALS];
} HarrisRivals;

#endif
