/* Where the threads of the two streams meet. Each adds its item to the pairing and then runs every
 * step that has become possible, while the other waits. All functions are thread-safe. */
#pragma once

#include "icp/pairing.h"

/* Runs without the lock, in one thread at a time. Returns `flow` unless the step changes it. */
typedef GstFlowReturn (*CvclStepFunc) (gpointer owner, CvclStep *step, GstFlowReturn flow);

typedef struct {
  CvclStepFunc run_step;
  gpointer owner;
  GstFlowReturn halt; /* for run_step to keep: what every frame gets until the streams restart */

  GMutex lock;
  GCond changed;
  GstPad *sinks[CVCL_SIDES];
  CvclPairing pairing;
  gboolean flushing[CVCL_SIDES];
  GThread *seeker;
  GstFlowReturn flow; /* of the last frame */
  gboolean busy; /* a thread has its turn */
} CvclJunction;

void cvcl_junction_init (CvclJunction *self, GstPad *depth, CvclStepFunc run_step, gpointer owner);
void cvcl_junction_clear (CvclJunction *self);

/* Waits for a step that is running, and forgets both streams. Their pads must be inactive. */
void cvcl_junction_reset (CvclJunction *self);

/* The pad is borrowed. FALSE if there is one already. Deactivate it before removing it. */
gboolean cvcl_junction_add_color (CvclJunction *self, GstPad *pad);
void cvcl_junction_remove_color (CvclJunction *self);

CvclSide cvcl_junction_get_side (const CvclJunction *self, GstPad *pad);

/* Takes a buffer or a serialized event. Blocks while the stream is too far ahead. */
GstFlowReturn cvcl_junction_submit (CvclJunction *self, GstPad *pad, GstMiniObject *item);

/* No steps run while either stream is flushing. */
void cvcl_junction_set_flushing (CvclJunction *self, GstPad *pad, gboolean flushing);

/* Ends a stream's flush, and returns whether the other is not flushing either. The caller then has
 * the turn, as run_step does, and must end it. */
gboolean cvcl_junction_stop_flush (CvclJunction *self, GstPad *pad);
void cvcl_junction_end_turn (CvclJunction *self);

/* A seek flushes the streams one after the other. While this thread is seeking, nothing new comes
 * in, so that frames from after the seek cannot meet older ones. */
void cvcl_junction_set_seeking (CvclJunction *self, gboolean seeking);

/* Whether this is the stream that goes out; and whether also all that it sent so far has. */
gboolean cvcl_junction_is_output (CvclJunction *self, GstPad *pad);
gboolean cvcl_junction_is_sent (CvclJunction *self, GstPad *pad);

/* How long an output frame may wait for its partner. */
GstClockTime cvcl_junction_get_latency (CvclJunction *self);
