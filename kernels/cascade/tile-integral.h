/* The integral image of a tile and the norms of its windows, for tiles.cl. An item first takes a
 * row of pixels, then a column of sums, then OWN_ROWS windows, one below the other. */

#define ROW_QUADS ((COLUMNS + 14) / 16)
#define PIXEL(words, x) ((words)[(x) / 4] >> (x) % 4 * 8 & 255)

INLINE void
load_row (__global const uchar *pixels, uint *words)
{
#pragma unroll
  for (int i = 0; i < ROW_QUADS; i++) {
    uint4 quad = ((__global const uint4 *) pixels)[i];

    words[4 * i] = quad.x;
    words[4 * i + 1] = quad.y;
    words[4 * i + 2] = quad.z;
    words[4 * i + 3] = quad.w;
  }
}

/* For one row of pixels, the sum of squares across the inside of each of the 32 windows. */
INLINE void
store_squares_across (const uint *words, __local int *out)
{
  uint before[COLUMNS];

  before[0] = 0;
#pragma unroll
  for (int x = 1; x < COLUMNS; x++) {
    int left = x - (WINDOW_WIDTH - 1);

    before[x] = before[x - 1] + PIXEL (words, x - 1) * PIXEL (words, x - 1);
    if (left >= 0 && left % STEP == 0 && left / STEP < 32)
      out[left / STEP] = before[x] - before[left + 1];
  }
}

/* The sums of squares of an item's OWN_ROWS windows, one below the other. */
INLINE void
sum_squares_down (__local const int *column, uint *squares)
{
  uint sum = 0;

#pragma unroll
  for (int y = 1; y < WINDOW_HEIGHT - 1; y++)
    sum += column[y * PITCH];
  squares[0] = sum;
#pragma unroll
  for (int y = 1; y <= (OWN_ROWS - 1) * STEP; y++) {
    sum += column[(y + WINDOW_HEIGHT - 2) * PITCH] - column[y * PITCH];
    if (y % STEP == 0)
      squares[y / STEP] = sum;
  }
}

INLINE void
store_row_prefixes (const uint *words, __local int *out)
{
  int sum = out[0] = 0;

#pragma unroll
  for (int x = 1; x < COLUMNS; x++)
    out[AT (x, 0)] = sum += PIXEL (words, x - 1);
}

INLINE void
accumulate_column (__local int *column)
{
  int sum = column[0] = 0;

#pragma unroll
  for (int y = 1; y < ROWS; y++)
    column[y * PITCH] = sum += column[y * PITCH];
}

/* `pixels` is the item's row. The image is complete on return, and an item's own norms are. */
INLINE void
integrate_tile (__global const uchar *pixels, __local int *image, __local float *norms)
{
  const int item = get_local_id (0), lane = item % 32, first_row = item / 32 * OWN_ROWS;
  uint words[4 * ROW_QUADS], squares[OWN_ROWS];

  if (item < ROWS - 1)
    load_row (pixels, words);

#if !LBP
  if (item < ROWS - 1)
    store_squares_across (words, image + item * PITCH);
  barrier (CLK_LOCAL_MEM_FENCE);
  sum_squares_down (image + first_row * ROW_DISTANCE + lane, squares);
  barrier (CLK_LOCAL_MEM_FENCE);
#endif
  if (item < ROWS - 1)
    store_row_prefixes (words, image + (item + 1) * PITCH);
  barrier (CLK_LOCAL_MEM_FENCE);
  if (item < PITCH)
    accumulate_column (image + item);
  barrier (CLK_LOCAL_MEM_FENCE);
#if TILTED
  tilt (image, item, ITEMS);
  barrier (CLK_LOCAL_MEM_FENCE);
#endif

#if !LBP
#pragma unroll
  for (int i = 0; i < OWN_ROWS; i++) {
    __local const int *p = image + (first_row + i) * ROW_DISTANCE + lane;
    uint sum = RECT (AT (1, 1), AT (WINDOW_WIDTH - 1, 1), AT (1, WINDOW_HEIGHT - 1),
        AT (WINDOW_WIDTH - 1, WINDOW_HEIGHT - 1));

    norms[(first_row + i) * 32 + BANK (lane, first_row + i)] =
        window_norm ((WINDOW_WIDTH - 2) * (WINDOW_HEIGHT - 2), sum, squares[i]);
  }
#endif
}
