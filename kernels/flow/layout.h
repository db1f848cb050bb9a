/* What the host code and the kernels of the flow agree on. */
#ifndef CVCL_FLOW_LAYOUT_H
#define CVCL_FLOW_LAYOUT_H

#define FLOW_MAX_WINDOW 45
#define FLOW_MAX_LEVELS 8 /* above the frame itself */

/* A window may hang over the edge of a level, where its pixels are read but have no weight. A
 * pyramid's block has this many of the frame's rows to spare at each end. */
#define FLOW_GUARD_ROWS (FLOW_MAX_WINDOW + 8)

/* The items that share a point. */
#define FLOW_GROUP(gpu) ((gpu) ? 32 : 1)

/* Pixel (x, y) of a level is centred on (2 x, 2 y) of the one below. */
typedef struct {
  int offset, stride, width, height;
} CvclFlowLevel;

/* Where a lost point is. */
#define FLOW_LOST (-1.0f)

#endif
