/* What the neural detector's host code and kernels exchange. */
#ifndef CVCL_NEURAL_TYPES_H
#define CVCL_NEURAL_TYPES_H

#include "kernels/frame/types.h"

#define NEURAL_LANDMARKS 5
#define NEURAL_LEVELS 3 /* of cells, with strides 8, 16 and 32 */
#define NEURAL_GRAIN 32 /* divides a canvas's sides */
#define NEURAL_GPU_RUN 4 /* pixels that an item paints */
#define NEURAL_PAINTED 16 /* frames in one launch, at most */
#define NEURAL_SPREAD 4 /* samples each way for a pixel of a coarse tile */

typedef enum {
  NEURAL_COPY, /* each pixel is a stored one, in the stored order, starting at an even column */
  NEURAL_LINEAR,
  NEURAL_COARSE,
} NeuralFilter;

/* A picture of the frame on the canvas. */
typedef struct {
  int x, y, width, height;
  int filter;
  CvclSampling how;
} NeuralTile;

/* A network's input. The second tile lies below the first, and may be empty. */
typedef struct {
  int width, height;
  int background; /* in all channels */
  NeuralTile tiles[2];
} NeuralCanvas;

/* An output as a table with a row for each cell. All are counted in floats. */
typedef struct {
  int offset, item, row, column;
} NeuralTable;

/* A cell that passes the threshold, in the pixels of its canvas. */
typedef struct {
  int item, cell, label;
  float score;
  float box[4]; /* left, top, right, bottom */
  float landmarks[2 * NEURAL_LANDMARKS];
} NeuralHit;

/* The start of the results; the hits follow. The count goes on past the room for them. */
typedef struct {
  unsigned int count, unused;
} NeuralTally;

/* YuNet's outputs for one level. */
typedef struct {
  NeuralTable cls, obj, bbox, kps;
} NeuralHead;

typedef struct {
  NeuralHead levels[NEURAL_LEVELS];
} NeuralHeads;

#endif
