/* What the matcher's host code and kernels agree on. */
#ifndef CVCL_MATCH_LAYOUT_H
#define CVCL_MATCH_LAYOUT_H

#ifdef CVCL_GPU /* in a kernel */
typedef ulong CvclKey;
#else
typedef cl_ulong CvclKey;
#endif

/* Keys order as distances do. A key is the sum itself where that is an integer, and else the bits
 * of a double. */
typedef struct {
  CvclKey key;
  unsigned int index, unused;
} CvclCandidate;

/* The general scan: an item compares this many queries with this many train rows at a time. */
#define SCAN_LANES 8
#define SCAN_ROWS 4
/* Its input is interleaved in panels of this many rows. */
#define SCAN_PANEL(gpu) ((gpu) ? 256 : SCAN_LANES)
#define SCAN_GROUP(gpu) ((gpu) ? 64 : 1)
#define LISTS_GROUP 64

/* The search for the two nearest: the longest row in bytes, and the shape of a group. */
#define TWO_MAX_LENGTH 512
#define TWO_TILED_GROUP 256
#define TWO_TILED_QUERIES 64
#define TWO_TENSOR_GROUP(length) ((length) <= 128 ? 512 : 256) /* as registers allow */
#define TWO_TENSOR_QUERIES(length) ((length) <= 128 ? 64 : (length) <= 320 ? 32 : 16)
#define TWO_VECTOR_QUERIES 64
#define TWO_VECTOR_ROWS 8
#define TWO_HAS_TENSOR_CORES(ptx) ((ptx) >= 80)

#endif
