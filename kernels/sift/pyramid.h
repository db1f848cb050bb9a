/* Finding one's way in the pyramid. */

#include "kernels/common/device.h"
#include "kernels/primitives/vector.h"
#include "kernels/sift/shared.h"

typedef struct {
  SiftOctave octave;
  int left, top;
} Tile;

/* The tile of this work-group. Groups count through the tiles of `octave`, then of the next. */
INLINE Tile
tile_of_group (SiftOctave octave, int columns, int rows, bool backwards)
{
  int tile = backwards ? get_num_groups (0) - 1 - get_group_id (0) : get_group_id (0);

  while (tile >= sift_count_tiles (octave, columns, rows)) {
    tile -= sift_count_tiles (octave, columns, rows);
    octave = sift_next_octave (octave);
  }

  int across = (octave.width + columns - 1) / columns;
  return (Tile){ octave, tile % across * columns, tile / across * rows };
}

/* The first blur does this on the side, which saves a launch. */
INLINE void
clear_tally (__global uint *tally, uint words)
{
  uint share = (words / get_num_groups (0) + 32) & -32, first = get_group_id (0) * share;

  for (uint i = first + get_local_id (0); i < min (first + share, words); i += get_local_size (0))
    tally[i] = 0;
}

typedef struct {
  SiftOctave octave;
  int x, y, layer;
} Spot;

/* The pixel at an index into the pyramid. */
INLINE Spot
spot_at (const SiftSearch *search, uint at)
{
  uint layer = at / search->plane, within = at - layer * search->plane;
  SiftOctave octave = search->first;

  while (within >= sift_next_octave (octave).offset)
    octave = sift_next_octave (octave);
  within -= octave.offset;
  return (Spot){ octave, within % octave.stride, within / octave.stride, layer };
}

/* Mirrors any index into 0 ... size - 1, without repeating the edge. */
INLINE int
mirror (int index, int size)
{
  while ((uint) index >= (uint) size)
    index = index < 0 ? -index : 2 * (size - 1) - index;
  return index;
}

/* A doubled pixel is 3/4 of the source pixel index / 2, and 1/4 of this one. */
INLINE int
doubling_partner (int index, int doubled_size)
{
  return clamp (index / 2 + (index & 1 ? 1 : -1), 0, doubled_size / 2 - 1);
}

INLINE float
doubled_along_row (__global const uchar *row, int x, int doubled_width)
{
  return (3 * row[x / 2] + row[doubling_partner (x, doubled_width)]) * 0.25f;
}

/* OpenCL's own prefetch does nothing on PoCL. */
INLINE void
fetch_early (__global const float *address)
{
#if defined(__x86_64__) || defined(__aarch64__)
  __builtin_prefetch ((const void *) (size_t) address, 0, 2);
#endif
}
