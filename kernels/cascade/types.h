/* What the cascade's host code and kernels exchange. */
#ifndef CASCADE_TYPES_H
#define CASCADE_TYPES_H

/* One scale of one searched region. Its pixels lie in a canvas shared by all levels. */
typedef struct {
  int width, height;
  int offset, stride; /* in the canvas; multiples of 16 */
  int x_taps, y_taps; /* where its taps start: each is first source index << 16 | second's weight */
  int step; /* pixels between windows, 1 or 2 */
  int columns, rows; /* of windows */
  int failures; /* where its rows start in the map of first-stage failures, 32 windows a word */
} CascadeLevel;

/* A window, or the corner of a piece of work, in a level. */
typedef struct {
  int level;
  unsigned short x, y;
} CascadePlace;

typedef struct {
  CascadePlace place;
  float norm;
} CascadeSurvivor;

/* Whole rows of windows in a level, with an integral image of their own. */
typedef struct {
  int level;
  int y, rows; /* of windows */
  int height, offset; /* of the integral image, which is one wider than the level */
} CascadeStrip;

/* The start of the results; the hits follow. Counts go on past the capacity of their lists. */
typedef struct {
  unsigned int hits, survivors;
  unsigned int next_job, unused;
} CascadeCounts;

/* A stage's sum is a fixed-point number of over 50 bits, so it is exact in any order. It is kept as
 * two 32-bit sums that cannot overflow, worth high + low / 2^low_bits. Both start from the stage's
 * values, a node adds its own when a window goes left, and the window passes unless the total is
 * negative. */
typedef struct {
  int first_node, end_node;
  int first_tree, end_tree;
  int high, low, low_bits;
} CascadeStage;

typedef struct {
  /* Offsets from a window's corner in the integral image. Haar: four for each rectangle, signed
   * + - - +. LBP: the 4x4 grid by rows. */
  int corner[16];
  float weight[3], threshold; /* Haar only */
  int high, low;
  int next[2]; /* the node that follows going right and going left, or 0 after a leaf */
  int is_root;
} CascadeNode;

#define CASCADE_SUBSET_WORDS 8

/* Pixels that a group of cascade_resize makes. */
#define CASCADE_GPU_BLOCK_WIDTH 128
#define CASCADE_GPU_BLOCK_HEIGHT 32
#define CASCADE_CPU_BLOCK_HEIGHT 16

#define CASCADE_TILE_COLUMNS 32
#define CASCADE_TILE_WARPS 8
#define CASCADE_LANES 32

#define CASCADE_STRIP_GROUP 64
#define CASCADE_STRIP_SIDE 512

#define CASCADE_BAND_COLUMNS 64
#define CASCADE_BAND_MAX_ROWS 128

#define CASCADE_MOMENT_RUN 256

#endif
