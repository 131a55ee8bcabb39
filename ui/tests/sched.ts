/** Figures for tests/fixtures/sched.dat, from `trace-cmd report -t -R`. */

export const FIRST_NS = 80_564_013_583;
export const LAST_NS = 83_443_843_913;
export const WHOLE = `range=${FIRST_NS},${LAST_NS + 1}`;

/** On CPU 2, hog starts to run, wakes victim, and keeps the CPU from it for 29 ms. */
export const HOG_RUNS_NS = 81_274_607_216;
export const VICTIM_WAKING_NS = 81_275_122_653;
export const VICTIM_WOKEN_NS = 81_275_163_630;
export const VICTIM_RUNS_NS = 81_304_332_261;
export const VICTIM_STOPS_NS = 81_304_740_136;
export const DURING_DELAY_NS = 81_295_000_000;

export const DELAY =
  "range=81270000000,81310000000&tracks=cpu:0,cpu:1,cpu:2,cpu:3,task:135.1,task:138.1";
