/* A model on a device, shared by all the streams of a context that use it: one copy of the weights,
 * one of the scratch memory.
 *
 * It has no thread. A stream that finds it idle runs its own sheets at once. Sheets that arrive
 * meanwhile wait in line. Whoever finishes a run starts the next, of the oldest sheet and all
 * others of its size, and leaves it to that sheet's owner to finish. So nobody waits for company,
 * and a stream that stops holds nobody up. */
#pragma once

#include "vision/neural/lane.h"

typedef struct CvclEngine CvclEngine;

/* A new reference. All functions here are thread-safe. */
CvclEngine *cvcl_engine_obtain (GstCvclContext *context, const gchar *path, CvclLayoutKind layout,
    CvclNetPrecision precision, GError **error);
void cvcl_engine_unref (CvclEngine *self); /* accepts NULL */

const CvclLane *cvcl_engine_get_lane (const CvclEngine *self);

/* A stream's request. It fills in the first three fields; the sheets' pixels are queued in `batch`.
 */
typedef struct {
  CvclBatch *batch;
  CvclSheet *sheets;
  guint n_sheets, finished;
  GCond turn; /* all are finished, or there is a run to finish */
} CvclTicket;

/* Collect must follow without delay. It returns when each sheet has its hits or an error, or else
 * the batch has failed. */
void cvcl_engine_submit (CvclEngine *self, CvclTicket *ticket);
void cvcl_engine_collect (CvclEngine *self, CvclTicket *ticket);
