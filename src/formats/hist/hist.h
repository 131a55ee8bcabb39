/* The kernel's `hist` files: a source with no streams, which carries histograms. */
#pragma once
#include "base/input.h"
#include "base/progress.h"
#include "model/source.h"

bool fl_hist_recognise(const FlInput *input);
FlSource *fl_hist_open(const FlInput *input, FlProgress *progress, GError **error);
