/* Uploads from ordinary memory.
 *
 * A discrete GPU reads only pinned memory, and the driver's own copy into it takes several times as
 * long as the upload. Here a few threads copy pieces into a pinned ring, and each piece goes up
 * while the next are copied. */
#pragma once

#include "cl/batch.h"

#define CVCL_RING_MAX_SIZE ((gsize) 16 << 20)

/* Starts as zeros, and serves one batch. */
typedef struct {
  CvclMem *pinned;
  gsize used; /* by uploads that may still be running */
} CvclRing;

/* `size` bytes for the start of a block. */
typedef struct {
  CvclMem *to;
  const guint8 *from;
  gsize size;
} CvclTransfer;

/* Queues the transfers. Their sources must live until the batch is flushed. */
void cvcl_ring_upload (
    CvclRing *self, CvclBatch *batch, const CvclTransfer *transfers, guint count);

/* Both only after the batch is flushed. */
void cvcl_ring_rewind (CvclRing *self);
void cvcl_ring_clear (CvclRing *self);
