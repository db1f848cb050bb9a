#include "frame/turns.h"

#include "frame/per-context.h"

struct _CvclTurns {
  GMutex lock;
  GPtrArray *inside; /* streams, once for each entry */
  GQueue line; /* of Waiter */
};

typedef struct {
  gconstpointer stream;
  GCond called;
  gboolean admitted;
} Waiter;

static gpointer
turns_new (void)
{
  CvclTurns *self = g_new0 (CvclTurns, 1);

  g_mutex_init (&self->lock);
  self->inside = g_ptr_array_new ();
  return self;
}

static void
turns_free (gpointer data)
{
  CvclTurns *self = data;

  g_ptr_array_unref (self->inside);
  g_mutex_clear (&self->lock);
  g_free (self);
}

CvclTurns *
cvcl_turns_of (GstCvclContext *context)
{
  return cvcl_per_context (context, "cvcl-turns", turns_new, turns_free);
}

/* Returns whether a stream that left has let this one in. */
static gboolean
wait_in_line (CvclTurns *self, gconstpointer stream)
{
  gint64 deadline = g_get_monotonic_time () + CVCL_TURNS_PATIENCE;
  Waiter waiter = { .stream = stream };

  g_cond_init (&waiter.called);
  g_queue_push_tail (&self->line, &waiter);
  while (!waiter.admitted && g_cond_wait_until (&waiter.called, &self->lock, deadline))
    continue;
  if (!waiter.admitted)
    g_queue_remove (&self->line, &waiter);
  g_cond_clear (&waiter.called);
  return waiter.admitted;
}

void
cvcl_turns_enter (CvclTurns *self, gconstpointer stream)
{
  g_mutex_lock (&self->lock);
  if (self->inside->len < CVCL_TURNS_AT_ONCE || g_ptr_array_find (self->inside, stream, NULL) ||
      !wait_in_line (self, stream))
    g_ptr_array_add (self->inside, (gpointer) stream);
  g_mutex_unlock (&self->lock);
}

void
cvcl_turns_leave (CvclTurns *self, gconstpointer stream)
{
  g_mutex_lock (&self->lock);
  g_ptr_array_remove_fast (self->inside, (gpointer) stream);
  if (self->inside->len < CVCL_TURNS_AT_ONCE && self->line.length > 0) {
    Waiter *next = g_queue_pop_head (&self->line);

    g_ptr_array_add (self->inside, (gpointer) next->stream);
    next->admitted = TRUE;
    g_cond_signal (&next->called);
  }
  g_mutex_unlock (&self->lock);
}
