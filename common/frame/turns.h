/* Lets a few streams use a GPU at a time, in the order of their coming.
 *
 * A handful of queues keeps a GPU busy. With more, the driver serves some of them again and again
 * while others starve, and every waiting thread spins on a core. Here the surplus sleeps in line.
 */
#pragma once

#include "cl/context.h"

#define CVCL_TURNS_AT_ONCE 6
/* After this wait a stream goes ahead anyway, so that those that compile or hang stop nobody. */
#define CVCL_TURNS_PATIENCE (100 * G_TIME_SPAN_MILLISECOND)

typedef struct _CvclTurns CvclTurns;

CvclTurns *cvcl_turns_of (GstCvclContext *context); /* borrowed */

/* `stream` is any address that tells streams apart. One that has a turn enters again at once, and
 * leaves as often as it entered. */
void cvcl_turns_enter (CvclTurns *self, gconstpointer stream);
void cvcl_turns_leave (CvclTurns *self, gconstpointer stream);
