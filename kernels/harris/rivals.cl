/* Finds each sorted peak's rivals on a GPU, so that the host has little left to do for the minimum
 * distance. It compares all pairs, which suits a few thousand peaks. */
#include "kernels/harris/shapes.h"
#include "kernels/primitives/bits.h"

/* `ranked` holds `limit` keys, then two tallies, then the lists. `reach2` is the least square of a
 * distance that is allowed. Grid: RIVAL_LANES items for each of the `limit` peaks. */
__kernel
GROUP_SIZE (RIVAL_GROUP, 1) void harris_rivals (
    __global uint2 *ranked, uint limit, uint tally, int reach2)
{
  __local uint counts[RIVAL_GROUP / RIVAL_LANES];
  __local ushort lists[RIVAL_GROUP / RIVAL_LANES][MAX_RIVALS];
  uint rank = get_global_id (0) / RIVAL_LANES, lane = get_local_id (0) % RIVAL_LANES;
  uint team = get_local_id (0) / RIVAL_LANES;
  uint stronger = rank < min (ranked[tally].x, limit) ? rank : 0, own = ranked[stronger].x;

  if (lane == 0)
    counts[team] = 0;
  barrier (CLK_LOCAL_MEM_FENCE);

  for (uint first = lane; first < stronger; first += 16 * RIVAL_LANES) {
    uint near = 0;

#pragma unroll
    for (uint i = 0; i < 16; i++) {
      uint other = ranked[min (first + i * RIVAL_LANES, stronger)].x;
      int dx = (other & 0xffff) - (own & 0xffff), dy = (other >> 16) - (own >> 16);

      near |= (uint) (dx * dx + dy * dy < reach2 && other != own) << i;
    }
    for (; near; near &= near - 1) {
      uint slot = atomic_inc (&counts[team]);

      if (slot < MAX_RIVALS)
        lists[team][slot] = first + lowest_bit (near) * RIVAL_LANES;
    }
  }
  barrier (CLK_LOCAL_MEM_FENCE);

  if (lane < MAX_RIVALS && rank < limit)
    ((__global HarrisRivals *) (ranked + limit + 2))[rank].ranks[lane] =
        lane < counts[team] ? lists[team][lane] : rank;
}
