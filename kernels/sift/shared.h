/* What the host and the SIFT kernels agree on.
 *
 * The pyramid is one block of floats, a plane for each Gaussian layer. A plane holds that layer of
 * every octave, the largest first. An index into the block therefore names a pixel of scale space.
 */
#ifndef SIFT_SHARED_H
#define SIFT_SHARED_H

#define SIFT_BORDER 5 /* pixels at the edge of an octave that hold no keypoints */
#define SIFT_MAX_RADIUS 143 /* of a blur */
#define SIFT_MAX_SPAN 304 /* pixels across a patch, at the largest sigma */
#define SIFT_MAX_ANGLES 18 /* every other bin of the orientation histogram */
#define SIFT_LENGTH 128
#define SIFT_GLOH_LENGTH 272

/* Shapes on a GPU. */
#define SIFT_BLUR_GROUP 256
#define SIFT_BLUR_ROWS 24 /* a multiple of 4, up to 32 */
#define SIFT_BLUR_MAX_UNROLLED 16 /* the largest radius of the fast kernel */
#define SIFT_BLUR_HALO(radius) ((radius) <= 8 ? 8 : 16)
#define SIFT_SEED_COLUMNS 96
#define SIFT_EXTREMA_GROUP 128
#define SIFT_EXTREMA_WORDS 4
#define SIFT_ORIENT_GROUP 64
#define SIFT_DESCRIBE_GROUP 128

/* Shapes on a CPU: the pixels, or the keypoints, of one item. */
#define SIFT_CPU_COLUMNS 1024
#define SIFT_CPU_ROWS 64
#define SIFT_CPU_RUN 32

#define SIFT_LIST_GROUP 256

/* The tally is an array of uint that starts each search as zeros. It holds the number of keypoints;
 * then for each SIFT_LIST_GROUP of them their number of angles; then, from SiftSearch.claims, a bit
 * for each pixel of the searched layers. On a GPU as many marks (see marks.h) follow. */
#define SIFT_TALLY_KEYPOINTS 0
#define SIFT_TALLY_ANGLES 1

typedef struct {
  int index, width, height, stride;
  unsigned offset; /* within a plane */
} SiftOctave;

typedef enum {
  SIFT_FROM_LAYER,
  SIFT_FROM_LUMA,
  SIFT_FROM_DOUBLED_LUMA,
} SiftSource;

/* One launch of a blur: it covers `octave`, and the following ones as far as its grid reaches. */
typedef struct {
  SiftOctave octave;
  int source, luma_stride;
  unsigned from, to; /* where the two planes start */
  int seeds_next; /* whether the even pixels become layer 0 of the next octave */
  int backwards; /* whether to start with the last tile, which a cache may still hold */
  unsigned marks; /* as in SiftSearch */
  unsigned clears; /* words of the tally */
  float min_difference;
  int radius;
  float taps[SIFT_MAX_RADIUS + 1]; /* from the centre outwards */
} SiftBlur;

typedef struct {
  SiftOctave first;
  unsigned plane; /* floats in a plane */
  unsigned claims, marks, tally_words;
  unsigned max_keypoints, max_points; /* what the blocks hold */
  int layers;
  float sigma;
  float min_difference, min_response, max_edge; /* the last bounds trace^2 / determinant */
  float unit, origin; /* a pixel of the first octave, and its pixel 0, in the frame */
} SiftSearch;

/* A pixel of a Gaussian layer, and the scale of the keypoint there in such pixels. */
typedef struct {
  unsigned at;
  int x, y, width, height, stride;
  float sigma;
} SiftSite;

typedef struct {
  SiftSite site;
  float x, y, size, response; /* in the frame */
  unsigned n_angles;
  float turns[SIFT_MAX_ANGLES]; /* anticlockwise on screen, from 0 to 1 */
} SiftKeypoint;

/* A keypoint with one of its angles: what a descriptor is made from. */
typedef struct {
  SiftSite site;
  float turn, cosine, sine;
} SiftPatch;

/* Precedes the points in the block that the host reads. Both count what did not fit, too. */
typedef struct {
  unsigned keypoints, points;
} SiftTotals;

/* Rows start on cache lines, and an odd multiple of 128 bytes apart so that a column does not crowd
 * a few sets of a cache. */
static inline int
sift_stride (int width)
{
  return (width + 31) / 32 * 32 | 32;
}

static inline SiftOctave
sift_next_octave (SiftOctave octave)
{
  octave.offset += (unsigned) octave.stride * (unsigned) octave.height;
  octave.index++;
  octave.width /= 2;
  octave.height /= 2;
  octave.stride = sift_stride (octave.width);
  return octave;
}

static inline int
sift_count_tiles (SiftOctave octave, int columns, int rows)
{
  return ((octave.width + columns - 1) / columns) * ((octave.height + rows - 1) / rows);
}

#endif
