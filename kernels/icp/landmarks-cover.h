/* Building and searching the Random Ball Cover (Cayton, 2012) of the fixed landmarks.
 *
 * On a GPU a group takes one cell of landmarks, and TEAM items share each search. On a CPU a
 * group's one item takes several cells. */

#include "kernels/icp/iteration.h"

#define TEAM (CVCL_GPU ? GROUP / CVCL_LANDMARK_CELL_SIZE : 1)
#define FOR_EACH_LANDMARK(i) \
  for (int share = CVCL_GPU ? 1 : CVCL_LANDMARKS / get_num_groups (0), \
           i = get_global_id (0) / TEAM * share; \
       share > 0; share--, i++)

/* Where a cell looks first for its representative: (3, 3) of its 8 by 8 landmarks. */
#define CELL_CENTRE 27
/* The coordinates of a missing representative. Their squares are finite. */
#define FAR 1e18f

#if CVCL_GPU
#define RUN 4
typedef float4 Floats;
typedef int4 Ints;
#define RUN_INDEX ((int4) (0, 1, 2, 3))
#else
#define RUN 8
typedef float8 Floats;
typedef int8 Ints;
#define RUN_INDEX ((int8) (0, 1, 2, 3, 4, 5, 6, 7))
#endif

typedef struct {
  float axis[6];
} Key;

/* A distance above an index, so that the smallest is the nearest, and the first among equals. */
typedef ulong Found;
#define FOUND_NONE upsample (as_uint (FAR *FAR), 0U)
#define FOUND_INDEX(found) ((int) (uint) (found))
#define FOUND_DISTANCE(found) as_float ((uint) ((found) >> 32))

INLINE Key
make_key (float3 position, float3 color, const CvclLandmarkJob *job)
{
  position *= job->position_scale;
  color *= job->color_scale;

  Key key = { { position.x, position.y, position.z, color.x, color.y, color.z } };
  return key;
}

/* This item's share of the search among entries `begin` to `end` of six axes, `stride` apart. */
INLINE Found
search_share (__global const float *axes, int stride, int begin, int end, Key key)
{
  Floats best = FAR * FAR;
  Ints best_index = 0;

  for (int at = (begin & -RUN) + get_local_id (0) % TEAM * RUN; at < end; at += TEAM * RUN) {
    Ints index = at + RUN_INDEX;
    Floats distance = 0;

#pragma unroll
    for (int axis = 0; axis < 6; axis++) {
      Floats difference = *(__global const Floats *) (axes + axis * stride + at) - key.axis[axis];

      distance += difference * difference;
    }

    Ints nearer = (distance < best) & (index >= begin) & (index < end);
    best = nearer ? distance : best;
    best_index = nearer ? index : best_index;
  }

#if CVCL_GPU
  ulong4 four = upsample (as_uint4 (best), as_uint4 (best_index));
#else
  ulong4 four = min (upsample (as_uint4 (best.lo), as_uint4 (best_index.lo)),
      upsample (as_uint4 (best.hi), as_uint4 (best_index.hi)));
#endif
  return min (min (four.x, four.y), min (four.z, four.w));
}

/* The best of the team's shares. Every item of the group calls it, each time with new scratch. */
INLINE Found
best_of_team (Found own, __local Found *scratch)
{
#if CVCL_GPU
  scratch[get_local_id (0)] = own;
  barrier (CLK_LOCAL_MEM_FENCE);
  for (int i = 0; i < TEAM; i++)
    own = min (own, scratch[get_local_id (0) / TEAM * TEAM + i]);
#endif
  return own;
}

INLINE Found
find_representative (
    __global const CvclLandmarkCover *cover, Key key, bool present, __local Found *scratch)
{
  return best_of_team (search_share (cover->representatives[0], CVCL_LANDMARK_CELLS, 0,
                           present ? CVCL_LANDMARK_CELLS : 0, key),
      scratch);
}

/* A cell's representative is its centre, or failing that the next landmark that is present.
 * Grid: one item per cell. */
__kernel void
landmarks_choose (__global const float8 *restrict landmarks, CvclLandmarkJob job,
    __global CvclLandmarkCover *restrict cover)
{
  int cell = get_global_id (0);
  float8 chosen = 0;

  for (int i = 0; i < CVCL_LANDMARK_CELL_SIZE && chosen.s3 == 0; i++)
    chosen =
        landmarks[cell * CVCL_LANDMARK_CELL_SIZE + (CELL_CENTRE + i) % CVCL_LANDMARK_CELL_SIZE];

  Key key = make_key (chosen.s012, chosen.s456, &job);
#pragma unroll
  for (int axis = 0; axis < 6; axis++)
    cover->representatives[axis][cell] = chosen.s3 != 0 ? key.axis[axis] : FAR;
}

/* Grid: on a GPU one group per cell; on a CPU any power of two up to that. */
__kernel
GROUP_SIZE (GROUP, 1) void landmarks_assign (__global const float8 *restrict landmarks,
    CvclLandmarkJob job, __global CvclLandmarkCover *cover)
{
  __local Found scratch[GROUP];

  FOR_EACH_LANDMARK (i)
  {
    float8 landmark = landmarks[i];
    Found owner = find_representative (
        cover, make_key (landmark.s012, landmark.s456, &job), landmark.s3 != 0, scratch);

    if (get_local_id (0) % TEAM == 0)
      cover->owner[i] = owner < FOUND_NONE ? FOUND_INDEX (owner) : CVCL_LANDMARK_CELLS;
  }
}

INLINE void
enlist (__global CvclLandmarkCover *cover, int at, float8 landmark, const CvclLandmarkJob *job)
{
  Key key = make_key (landmark.s012, landmark.s456, job);

#pragma unroll
  for (int axis = 0; axis < 6; axis++)
    cover->members[axis][at] = key.axis[axis];
}

/* Sorts the landmarks into their lists, keeping their order.
 * Grid: on a GPU one group per list, in which an item looks through one cell; on a CPU one item. */
__kernel
GROUP_SIZE (GROUP, 1) void landmarks_sort (__global const float8 *restrict landmarks,
    CvclLandmarkJob job, __global CvclLandmarkCover *cover)
{
#if CVCL_GPU
  __local int earlier_in_cell[GROUP], members_in_cell[GROUP];
  int list = get_group_id (0), cell = get_local_id (0), first = cell * CVCL_LANDMARK_CELL_SIZE;
  int earlier = 0, at = 0, start = 0;
  ulong members = 0;

#pragma unroll
  for (int i = 0; i < CVCL_LANDMARK_CELL_SIZE; i += 8) {
    short8 eight = *(__global const short8 *) (cover->owner + first + i);
    short owners[8] = { eight.s0, eight.s1, eight.s2, eight.s3, eight.s4, eight.s5, eight.s6,
      eight.s7 };

#pragma unroll
    for (int j = 0; j < 8; j++) {
      earlier += owners[j] < list;
      members |= (ulong) (owners[j] == list) << (i + j);
    }
  }
  earlier_in_cell[cell] = earlier;
  members_in_cell[cell] = popcount (members);
  barrier (CLK_LOCAL_MEM_FENCE);

  for (int i = 0; i < GROUP && (members || cell == GROUP - 1); i++) {
    start += earlier_in_cell[i];
    at += i < cell ? members_in_cell[i] : 0;
  }
  for (at += start; members; members &= members - 1)
    enlist (cover, at++, landmarks[first + 63 - clz (members & -members)], &job);
  if (cell == GROUP - 1) {
    cover->list_start[list + 1] = at;
    if (list == 0)
      cover->list_start[0] = 0;
  }
#else
  int next[CVCL_LANDMARK_CELLS + 1] = { 0 };

  for (int i = 0; i < CVCL_LANDMARKS; i++)
    next[cover->owner[i]]++;
  for (int list = 0, start = 0; list <= CVCL_LANDMARK_CELLS; list++) {
    cover->list_start[list] = start;
    start += next[list];
    next[list] = cover->list_start[list];
  }
  for (int i = 0; i < CVCL_LANDMARKS; i++)
    enlist (cover, next[cover->owner[i]]++, landmarks[i], &job);
#endif
}
