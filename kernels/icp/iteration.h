/* One launch is one iteration. Each group starts by adding up the partial sums that all groups left
 * in the launch before, and solves for the step itself. That repeats a little work in every group,
 * but needs no second kernel and no atomics, and the order of the additions is fixed.
 *
 * A GPU group has CVCL_ICP_GPU_GROUP items; a CPU group has one. */
#ifndef CVCL_ICP_ITERATION_H
#define CVCL_ICP_ITERATION_H

#include "kernels/common/device.h"
#include "kernels/icp/types.h"

#define GROUP (CVCL_GPU ? CVCL_ICP_GPU_GROUP : 1)

#define STATE_WORDS ((int) (sizeof (CvclIcpState) / sizeof (int)))

/* A method may use only the first SUMS sums, and keep them in the first item of every TEAM. */
#ifndef SUMS
#define SUMS CVCL_ICP_SUMS
#define TEAM 1
#endif
#define PAIRS (GROUP / TEAM / 2)
/* Items that share one sum, and the loads that each has under way. */
#define SHARES (CVCL_GPU ? GROUP / SUMS : 1)
#define LOADS (CVCL_GPU ? 29 : 1)

/* A method may ask for the totals weighted by each group's place, and by its square, as well. */
#ifndef MOMENTS
#define MOMENTS 1
#endif

typedef struct {
  CvclIcpState state;
  float shares[MOMENTS][SHARES][SUMS];
  float moments[MOMENTS][SUMS];
#if CVCL_GPU
  float pairs[SUMS][PAIRS + 1];
#endif
} Shared;

/* From -0.5 before the first group to 0.5 after the last. */
INLINE float
place_of_group (int group)
{
  return (group + 0.5f) * (1.0f / get_num_groups (0)) - 0.5f;
}

INLINE float
add_shares (__local const Shared *shared, int moment, int sum)
{
  float total = 0;

  for (int share = 0; share < SHARES; share++)
    total += shared->shares[moment][share][sum];
  return total;
}

/* Loads the state, which is all zeros on turn 0, with the totals of the last iteration. */
INLINE void
iteration_resume (__local Shared *shared, __global const CvclIcpWork *work, int turn)
{
  __global const int *saved = (__global const int *) &work->state[turn & 1];
  __global const float *partial = work->partial_sums[turn & 1];
  int item = get_local_id (0), groups = turn ? get_num_groups (0) : 0;

  for (int i = item; i < STATE_WORDS; i += GROUP)
    ((__local int *) &shared->state)[i] = turn ? saved[i] : 0;
  for (int i = item; i < SHARES * SUMS; i += GROUP) {
    int share = i / SUMS, sum = i % SUMS;
    float totals[3] = { 0, 0, 0 };

    /* Whole rounds, so that no load waits for the one before it. */
    for (int first = share; first < groups; first += LOADS * SHARES) {
      float values[LOADS];

#pragma unroll
      for (int k = 0; k < LOADS; k++)
        values[k] = first + k * SHARES < groups ? partial[(first + k * SHARES) * SUMS + sum] : 0;
#pragma unroll
      for (int k = 0; k < LOADS; k++) {
        float place = place_of_group (first + k * SHARES);

        totals[0] += values[k];
        totals[1] += values[k] * place;
        totals[2] += values[k] * place * place;
      }
    }
#pragma unroll
    for (int moment = 0; moment < MOMENTS; moment++)
      shared->shares[moment][share][sum] = totals[moment];
  }
  barrier (CLK_LOCAL_MEM_FENCE);
  for (int i = item; i < MOMENTS * SUMS && !shared->state.done; i += GROUP) {
    int moment = i / SUMS, sum = i % SUMS;

    shared->moments[moment][sum] = add_shares (shared, moment, sum);
    if (moment == 0)
      shared->state.sums[sum] = shared->moments[0][sum];
  }
  barrier (CLK_LOCAL_MEM_FENCE);
}

/* Leaves the state, and the group's total of each item's sums, for the next launch. */
INLINE void
iteration_suspend (__local Shared *shared, __global CvclIcpWork *work, int turn, const float *sums)
{
  __global int *saved = (__global int *) &work->state[~turn & 1];
  __global float *partial = work->partial_sums[~turn & 1] + get_group_id (0) * SUMS;
  int item = get_local_id (0);

  for (int i = item; i < STATE_WORDS && get_group_id (0) == 0; i += GROUP)
    saved[i] = ((__local const int *) &shared->state)[i];

#if CVCL_GPU
  if (item >= GROUP / 2 && item % TEAM == 0) {
#pragma unroll
    for (int i = 0; i < SUMS; i++)
      shared->pairs[i][item / TEAM - PAIRS] = sums[i];
  }
  barrier (CLK_LOCAL_MEM_FENCE);
  if (item < GROUP / 2 && item % TEAM == 0) {
#pragma unroll
    for (int i = 0; i < SUMS; i++)
      shared->pairs[i][item / TEAM] += sums[i];
  }
  barrier (CLK_LOCAL_MEM_FENCE);
  if (item < SHARES * SUMS) {
    int share = item / SUMS, sum = item % SUMS;
    float total = 0;

#pragma unroll 8
    for (int i = share; i < PAIRS; i += SHARES)
      total += shared->pairs[sum][i];
    shared->shares[0][share][sum] = total;
  }
  barrier (CLK_LOCAL_MEM_FENCE);
  if (item < SUMS)
    partial[item] = add_shares (shared, 0, item);
#else
  for (int i = 0; i < SUMS; i++)
    partial[i] = sums[i];
#endif
}

#endif
