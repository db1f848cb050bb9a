/* What the host and the kernels of both registration methods share. */
#ifndef CVCL_ICP_TYPES_H
#define CVCL_ICP_TYPES_H

#define CVCL_ICP_SUMS 41
#define CVCL_ICP_MAX_GROUPS 256
#define CVCL_ICP_GPU_GROUP 256

/* p -> scale * rotation (p) + translation, with the quaternion as x, y, z, w. */
typedef struct {
  float rotation[4], translation[3], scale;
} CvclIcpMotion;

/* A registration between two launches. */
typedef struct {
  CvclIcpMotion motion; /* from the moving frame to the fixed one */
  int iterations, done, failed;
  float sums[CVCL_ICP_SUMS]; /* of the last iteration, by the method's own indices */

  /* Landmarks: the point that the sums are taken about. */
  float pivot[3];

  /* Dense. */
  int level, level_iterations, degenerate;
  float depth_variance, luma_variance, brightness;
  float unobservable[6][6]; /* projects onto the motions that the view does not show */
} CvclIcpState;

/* A launch reads one side and writes the other. */
typedef struct {
  CvclIcpState state[2];
  float partial_sums[2][CVCL_ICP_MAX_GROUPS * CVCL_ICP_SUMS];
} CvclIcpWork;

/* A step below both ends the iteration. */
typedef struct {
  float angle, translation; /* radians, metres */
} CvclIcpThresholds;

typedef struct {
  int width, height;
  float fx, fy, cx, cy;
} CvclIcpCamera;

/* A GRAY16 plane. */
typedef struct {
  int offset, stride, big_endian;
  int nearest, farthest; /* the values that are not holes */
  float units_per_metre;
} CvclIcpDepth;

/* Dense method */

#define CVCL_DENSE_CPU_LANES 8
#define CVCL_DENSE_MIN_MATCHES 24

enum {
  CVCL_DENSE_MATRIX = 0, /* 21: the lower triangle of the normal equations */
  CVCL_DENSE_GRADIENT = 21, /* 6 */
  CVCL_DENSE_POINTS = 27, /* pixels with depth */
  CVCL_DENSE_OVERLAP, /* those that land on the fixed frame's surface */
  CVCL_DENSE_INLIERS, /* those that are close to it */
  /* Over the inliers. */
  CVCL_DENSE_DISTANCE2,
  CVCL_DENSE_LUMA,
  CVCL_DENSE_LUMA2,
  CVCL_DENSE_LUMA_ERROR2,
  /* Weighted. */
  CVCL_DENSE_DEPTH_WEIGHT,
  CVCL_DENSE_DEPTH_RESIDUAL2,
  CVCL_DENSE_INVERSE_DEPTH,
  CVCL_DENSE_ROUGHNESS, /* on the coarsest level, the square root of the surface's bend */
  CVCL_DENSE_LUMA_WEIGHT,
  CVCL_DENSE_LUMA_RESIDUAL,
  CVCL_DENSE_LUMA_RESIDUAL2,
};

typedef struct {
  CvclIcpCamera camera;
  CvclIcpThresholds thresholds;
  int top; /* the coarsest level */
  int top_iterations, middle_iterations, finest_iterations;
  int use_luma;
} CvclDenseJob;

/* The levels of a pyramid lie one after another, and their rows are padded with holes. */
typedef struct {
  CvclIcpCamera camera;
  int offset, stride;
} CvclDenseLevel;

static inline CvclDenseLevel
cvcl_dense_level (CvclIcpCamera camera, int index)
{
  CvclDenseLevel level = { camera, 0, (camera.width + 15) & ~15 };

  for (int i = 0; i < index; i++) {
    level.offset += level.stride * level.camera.height;
    level.camera.width /= 2;
    level.camera.height /= 2;
    level.camera.fx *= 0.5f;
    level.camera.fy *= 0.5f;
    level.camera.cx = level.camera.cx * 0.5f - 0.25f;
    level.camera.cy = level.camera.cy * 0.5f - 0.25f;
    level.stride = (level.camera.width + 15) & ~15;
  }
  return level;
}

/* Landmark method. Landmarks are stored cell by cell, and each cell gives one representative. */

#define CVCL_LANDMARK_CELLS 256
#define CVCL_LANDMARK_CELL_SIZE 64
#define CVCL_LANDMARKS (CVCL_LANDMARK_CELLS * CVCL_LANDMARK_CELL_SIZE)

/* m is a moving landmark and f its match, both relative to the pivot. */
enum {
  /* Weighted. */
  CVCL_LANDMARK_WEIGHT = 0,
  CVCL_LANDMARK_M = 1, /* 3 */
  CVCL_LANDMARK_F = 4, /* 3 */
  CVCL_LANDMARK_MF = 7, /* 9, row by row */
  CVCL_LANDMARK_M2 = 16,
  CVCL_LANDMARK_F2,
  /* Plain. */
  CVCL_LANDMARK_POINTS,
  CVCL_LANDMARK_INLIERS,
  CVCL_LANDMARK_DISTANCE2, /* over the inliers */
  CVCL_LANDMARK_COLOR2,
  CVCL_LANDMARK_COLOR, /* 3, of the moving landmarks */
};

typedef struct {
  float position[3], present; /* metres; 1 or 0 */
  float color[3], unused; /* 0 to 1 */
} CvclLandmark;

/* The Random Ball Cover of the fixed landmarks. Coordinates are scaled so that the method's
 * distance is the squared Euclidean one, and are stored axis by axis. */
typedef struct {
  float representatives[6][CVCL_LANDMARK_CELLS];
  float members[6][CVCL_LANDMARKS]; /* list by list */
  int list_start[CVCL_LANDMARK_CELLS + 8];
  short owner[CVCL_LANDMARKS]; /* the list of each landmark; CVCL_LANDMARK_CELLS if absent */
} CvclLandmarkCover;

typedef struct {
  CvclIcpThresholds thresholds;
  float position_scale, color_scale;
  float inlier_distance, inlier_distance_per_depth;
  int max_iterations, weighted, use_svd, estimate_scale;
} CvclLandmarkJob;

#endif
