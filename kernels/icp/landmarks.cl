/* Photogeometric ICP; see common/vision/icp/landmarks.c. A landmark is a CvclLandmark, read here as
 * a float8. */

#include "kernels/frame/color.h"
#include "kernels/icp/landmarks-cover.h"
#include "kernels/icp/landmarks-solve.h"

/* Takes the landmarks from a frame: at 640x480, columns 65 + 4 i and rows 49 + 3 j. The planes of
 * the three colour components may be null. Grid: one item per landmark. */
__kernel void
landmarks_sample (__global const uchar *depth, CvclIcpDepth format, CvclIcpCamera camera,
    __global const uchar *first, __global const uchar *second, __global const uchar *third,
    CvclColorLayout color, __global float8 *landmarks)
{
  int i = get_global_id (0), cell = i / CVCL_LANDMARK_CELL_SIZE;
  int x = (65 + 4 * (cell % 16 * 8 + i % 8)) * camera.width / 640;
  int y = (49 + 3 * (cell / 16 * 8 + i / 8 % 8)) * camera.height / 480;
  __global const uchar *bytes = depth + (format.offset + y * format.stride + 2 * x);
  int value = bytes[format.big_endian] | bytes[!format.big_endian] << 8;
  float z = value / format.units_per_metre;
  float8 landmark = (float8) ((x - camera.cx) * z / camera.fx, (y - camera.cy) * z / camera.fy, z,
      value >= format.nearest && value <= format.farthest, 0, 0, 0, 0);

  if (first)
    landmark.s456 = frame_to_rgb (&color, frame_read (first, second, third, &color, x, y));
  landmarks[i] = landmark;
}

INLINE void
add3 (float *sums, float3 value)
{
  sums[0] += value.x;
  sums[1] += value.y;
  sums[2] += value.z;
}

INLINE void
add_pair (float *sums, float3 moved, float3 fixed, float3 color, float distance, float3 pivot,
    const CvclLandmarkJob *job)
{
  float weight = job->weighted ? 100 / (100 + distance) : 1;
  float3 m = moved - pivot, f = fixed - pivot;
  float gap2 = dot (m - f, m - f);
  float limit = job->inlier_distance + job->inlier_distance_per_depth * fixed.z;

  sums[CVCL_LANDMARK_WEIGHT] += weight;
  add3 (sums + CVCL_LANDMARK_M, weight * m);
  add3 (sums + CVCL_LANDMARK_F, weight * f);
  add3 (sums + CVCL_LANDMARK_MF, weight * m.x * f);
  add3 (sums + CVCL_LANDMARK_MF + 3, weight * m.y * f);
  add3 (sums + CVCL_LANDMARK_MF + 6, weight * m.z * f);
  sums[CVCL_LANDMARK_M2] += weight * dot (m, m);
  sums[CVCL_LANDMARK_F2] += weight * dot (f, f);
  sums[CVCL_LANDMARK_POINTS] += 1;
  sums[CVCL_LANDMARK_INLIERS] += gap2 < limit * limit;
  sums[CVCL_LANDMARK_DISTANCE2] += gap2 < limit * limit ? gap2 : 0;
  sums[CVCL_LANDMARK_COLOR2] += dot (color, color);
  add3 (sums + CVCL_LANDMARK_COLOR, color);
}

/* Takes the step that the last launch measured, then matches the landmarks again.
 * Grid: as for landmarks_assign, and the same on every turn. */
__kernel
GROUP_SIZE (GROUP, 1) void landmarks_iterate (__global CvclIcpWork *work, int turn,
    CvclLandmarkJob job, __global const float8 *restrict landmarks,
    __global const CvclLandmarkCover *restrict cover)
{
  __local Shared shared;
  __local Found scratch[2][GROUP];
  float sums[CVCL_ICP_SUMS];

  iteration_resume (&shared, work, turn);
  if (get_local_id (0) == 0) {
    if (turn == 0)
      state_begin (&shared.state);
    else if (!shared.state.done)
      landmarks_advance (&shared.state, &job);
  }
  barrier (CLK_LOCAL_MEM_FENCE);

  Affine motion = motion_to_affine (&shared.state.motion);
#pragma unroll
  for (int i = 0; i < CVCL_ICP_SUMS; i++)
    sums[i] = 0;
  FOR_EACH_LANDMARK (i)
  {
    float8 landmark = landmarks[i];
    float3 moved =
        motion.x * landmark.s0 + motion.y * landmark.s1 + motion.z * landmark.s2 + motion.t;
    Key key = make_key (moved, landmark.s456, &job);
    Found list =
        find_representative (cover, key, landmark.s3 != 0 && !shared.state.done, scratch[0]);
    int begin = cover->list_start[FOUND_INDEX (list)];
    int end = list < FOUND_NONE ? cover->list_start[FOUND_INDEX (list) + 1] : 0;
    Found match = best_of_team (
        search_share (cover->members[0], CVCL_LANDMARKS, begin, end, key), scratch[1]);

    if (match < FOUND_NONE && get_local_id (0) % TEAM == 0) {
      int at = FOUND_INDEX (match);
      float3 fixed = (float3) (cover->members[0][at], cover->members[1][at], cover->members[2][at]);

      add_pair (sums, moved, fixed / job.position_scale, landmark.s456, FOUND_DISTANCE (match),
          vload3 (0, shared.state.pivot), &job);
    }
  }
  iteration_suspend (&shared, work, turn, sums);
}
