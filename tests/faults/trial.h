/* A subject in a pipeline, and a record of what comes out of it.
 *
 * The record has a line for each frame: a checksum of its pixels, then its JSON with descriptors,
 * less times and track ids. Equal records therefore mean equal bytes in every result. */
#pragma once

#include "faults/clips.h"

typedef struct {
  const Subject *subject;
  GstElement *pipeline, *bin;
  GstElement *it, *sink;

  /* Feeding by hand. */
  GstPad *pad;
  gboolean pooled, untimed;
  GstBufferPool *pool;
  guint pushed;

  GMutex lock;
  GCond changed;
  gboolean unrecorded; /* only count the frames */
  GString *record; /* since the last flush */
  guint32 checksum;
  guint frames, gaps, late, errors;
  GError *error; /* the first */
  gboolean ended;
} Trial;

/* A pipeline for trials. Without a context, its elements find their own. */
GstElement *trial_pipeline_new (GstCvclContext *context);
/* Adds a trial, not yet started, after an element that this adds too (nullable). */
Trial *trial_add (GstElement *pipeline, const Subject *subject, GstElement *upstream);
/* In a pipeline of its own, not yet started. Without an upstream element it is fed by hand. */
Trial *trial_new (const Subject *subject, GstCvclContext *context, GstElement *upstream);
/* Stops the whole pipeline. */
void trial_free (Trial *trial);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (Trial, trial_free)

/* Sets "name=value name=value" on the element under test. */
void trial_set (Trial *trial, const gchar *settings);

/* Starting forgets the record and the errors. */
gboolean trial_start (Trial *trial);
void trial_stop (Trial *trial);

/* Sends the caps if they are new, and returns a buffer to push: from the pool, if `pooled`. */
GstBuffer *trial_prepare (Trial *trial, GstSample *frame);
GstFlowReturn trial_push (Trial *trial, GstBuffer *buffer);
GstFlowReturn trial_push_frame (Trial *trial, Clip clip, guint index);
void trial_flush (Trial *trial);
/* Pushes a clip, as far as it is accepted, and takes the record. */
gchar *trial_play (Trial *trial, Clip clip);

/* Waits until this many frames have come out, or the stream has ended. An error ends the test. */
void trial_wait (Trial *trial, guint frames);
gchar *trial_take_record (Trial *trial);

/* The record of a new element with these settings (nullable), which must not fail. */
gchar *trial_fresh_record (const Subject *subject, const gchar *settings, Clip clip);
/* The same for the usual clip, checked to hold what the subject should find. Borrowed. */
const gchar *trial_usual_record (const Subject *subject);

/* Takes the first string. Records are long, so a failure shows only where they part. */
#define trial_assert_record(record, expected) trial_check_record (record, expected, G_STRLOC)
void trial_check_record (gchar *record, const gchar *expected, const gchar *where);
