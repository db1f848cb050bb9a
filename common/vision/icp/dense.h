/* Dense registration of two depth frames of one size. Belongs to one thread at a time. */
#pragma once

#include "vision/icp/registration.h"

typedef struct CvclDense CvclDense;

/* The batch must outlive it. */
CvclDense *cvcl_dense_new (CvclBatch *batch);
void cvcl_dense_free (CvclDense *self);

/* Queues the making of a view; errors go to the batch. */
void cvcl_dense_load (CvclDense *self, const CvclIcpInput *input, CvclIcpView *view);

/* Flushes the batch. */
gboolean cvcl_dense_register (CvclDense *self, const CvclIcpView *fixed, const CvclIcpView *moving,
    const CvclIcpParams *params, CvclIcpResult *result, GError **error);
