/* A model on a device, shared by all the streams of a context that use it: one copy of the weights,
 * one of the scratch memory.
 *
 * It has no thread. A stream that finds it idle runs its own items at once. Items that arrive
 * meanwhile wait in line. Whoever finishes a run starts the next, of the oldest item and all
 * others of its size, and leaves it to that item's owner to finish. So a stream that stops holds
 * nobody up. Only company.h makes a run wait, and briefly. */
#pragma once

#include "infer/company.h"
#include "infer/runner.h"

typedef struct CvclEngine CvclEngine;

/* A new reference; the arguments are those of cvcl_model_new(). All functions here are thread-safe.
 */
CvclEngine *cvcl_engine_obtain (GstCvclContext *context, const CvclCard *card, const CvclHead *head,
    CvclNetPrecision precision, GError **error);
void cvcl_engine_unref (CvclEngine *self); /* accepts NULL */

const CvclModel *cvcl_engine_get_model (const CvclEngine *self);

/* A stream's request. It fills in the first four fields; the items' pixels are queued in `batch`.
 * The rest start as zeros, and are kept from one frame to the next. */
typedef struct {
  CvclBatch *batch;
  CvclItem *items;
  guint n_items;
  gboolean in_cuda; /* as the frame has it */

  gboolean submitted; /* and not yet collected */
  CvclGuest guest;
  GMutex lock; /* for the rest */
  GCond turn;
  gboolean woken; /* it is done, or has a run to start or finish */
  gboolean done;
} CvclTicket;

/* Collect must follow without delay. It returns when each item has its answer or an error, or else
 * the batch has failed. */
void cvcl_engine_submit (CvclEngine *self, CvclTicket *ticket);
void cvcl_engine_collect (CvclEngine *self, CvclTicket *ticket);
