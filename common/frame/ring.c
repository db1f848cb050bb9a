#include "frame/ring.h"

#include <string.h>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "frame/per-context.h"

#define PIECE_SIZE ((gsize) 128 << 10)
#define MAX_PIECES 128
/* One core copies about a sixth as fast as the bus carries. */
#define MAX_HELPERS 6
/* Waking a helper takes as long as copying this. */
#define BYTES_PER_HELPER ((gsize) 256 << 10)
/* Writes that pass the caches let the GPU read sooner, but are half as fast on each core. */
#define HELPERS_FOR_UNCACHED 4

typedef struct {
  CvclMem *to;
  gsize offset, size;
  const guint8 *from;
  guint8 *via;
  gint copied; /* atomic */
} Piece;

/* What fits into the ring at once. It is reference-counted, since a helper may come after the end.
 */
typedef struct {
  Piece pieces[MAX_PIECES];
  gint count;
  gint claimed; /* atomic */
  gsize size;
  gboolean uncached;
} Lap;

/* `to` is at the start of a cache line. */
static void
copy_uncached (guint8 *to, const guint8 *from, gsize size)
{
  gsize done = 0;

#ifdef __SSE2__
  for (; done + sizeof (__m128i) <= size; done += sizeof (__m128i))
    _mm_stream_si128 ((__m128i *) (to + done), _mm_loadu_si128 ((const __m128i *) (from + done)));
  _mm_sfence ();
#endif
  memcpy (to + done, from + done, size - done);
}

static gboolean
copy_a_piece (Lap *lap)
{
  gint index = g_atomic_int_get (&lap->claimed) < lap->count ? g_atomic_int_add (&lap->claimed, 1)
                                                             : lap->count;

  if (index >= lap->count)
    return FALSE;

  Piece *piece = &lap->pieces[index];
  if (lap->uncached)
    copy_uncached (piece->via, piece->from, piece->size);
  else
    memcpy (piece->via, piece->from, piece->size);
  g_atomic_int_set (&piece->copied, TRUE);
  return TRUE;
}

static void
help (gpointer lap, gpointer unused)
{
  while (copy_a_piece (lap))
    continue;
  g_atomic_rc_box_release (lap);
}

static gpointer
helpers_new (void)
{
  gint spare_cores = (gint) g_get_num_processors () - 1;

  return g_thread_pool_new (help, NULL, MIN (MAX_HELPERS, spare_cores), FALSE, NULL);
}

static void
helpers_free (gpointer helpers)
{
  g_thread_pool_free (helpers, FALSE, TRUE);
}

/* Helpers that other streams keep busy would come too late. */
static void
call_helpers (GstCvclContext *context, Lap *lap)
{
  GThreadPool *helpers = cvcl_per_context (context, "cvcl-ring-helpers", helpers_new, helpers_free);
  gint wanted =
      MIN ((gint) (lap->size / BYTES_PER_HELPER), g_thread_pool_get_max_threads (helpers));

  wanted -= (gint) g_thread_pool_unprocessed (helpers);
  lap->uncached = wanted >= HELPERS_FOR_UNCACHED;
  for (gint i = 0; i < wanted; i++)
    g_thread_pool_push (helpers, g_atomic_rc_box_acquire (lap), NULL);
}

/* Queues the copied pieces from `first` that follow each other in one block, as one upload. Returns
 * their number. */
static gint
send_copied (CvclBatch *batch, Lap *lap, gint first)
{
  const Piece *head = &lap->pieces[first];
  gsize size = 0;
  gint end = first;

  while (end < lap->count && lap->pieces[end].to == head->to &&
      g_atomic_int_get (&lap->pieces[end].copied))
    size += lap->pieces[end++].size;
  cvcl_batch_write (batch, head->to, head->offset, size, head->via);
  return end - first;
}

/* Takes the lap. */
static void
run_lap (CvclBatch *batch, Lap *lap)
{
  call_helpers (batch->context, lap);
  for (gint sent = 0; sent < lap->count;) {
    gboolean worked = copy_a_piece (lap);
    gint ready = send_copied (batch, lap, sent);

    if (!worked && ready == 0)
      g_thread_yield ();
    sent += ready;
  }
  g_atomic_rc_box_release (lap);
}

static void
upload_in_laps (CvclRing *self, CvclBatch *batch, const CvclTransfer *transfers, guint count)
{
  Lap *lap = g_atomic_rc_box_new0 (Lap);

  for (const CvclTransfer *transfer = transfers; transfer < transfers + count; transfer++) {
    for (gsize offset = 0; offset < transfer->size; offset += PIECE_SIZE) {
      gsize size = MIN (PIECE_SIZE, transfer->size - offset);

      if (lap->count == MAX_PIECES || self->used + size > self->pinned->size) {
        run_lap (batch, lap);
        cvcl_batch_wait (batch);
        cvcl_ring_rewind (self);
        lap = g_atomic_rc_box_new0 (Lap);
      }
      lap->pieces[lap->count++] = (Piece){ transfer->to, offset, size, transfer->from + offset,
        (guint8 *) self->pinned->host + self->used, FALSE };
      lap->size += size;
      self->used += GST_ROUND_UP_64 (size);
    }
  }
  run_lap (batch, lap);
}

void
cvcl_ring_upload (CvclRing *self, CvclBatch *batch, const CvclTransfer *transfers, guint count)
{
  gsize needed = self->used;

  if (batch->device->unified || count == 0) {
    for (guint i = 0; i < count; i++)
      cvcl_batch_write (batch, transfers[i].to, 0, transfers[i].size, transfers[i].from);
    return;
  }
  for (guint i = 0; i < count; i++)
    needed += GST_ROUND_UP_64 (transfers[i].size);
  if (cvcl_batch_reserve (batch, &self->pinned, CVCL_MEM_PINNED, MIN (needed, CVCL_RING_MAX_SIZE)))
    upload_in_laps (self, batch, transfers, count);
}

void
cvcl_ring_rewind (CvclRing *self)
{
  self->used = 0;
}

void
cvcl_ring_clear (CvclRing *self)
{
  g_clear_pointer (&self->pinned, cvcl_mem_unref);
  self->used = 0;
}
