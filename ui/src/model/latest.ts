/**
 * Wraps `work` so that one call runs at a time. Of the inputs that arrive meanwhile only the last
 * is run, so a slow server sees a slower stream of requests and never a queue. `work` must not
 * reject.
 */
export function latestOnly<Input>(work: (input: Input) => Promise<void>): (input: Input) => void {
  let waiting: { input: Input } | null = null;
  let running = false;

  async function drain(): Promise<void> {
    running = true;
    while (waiting) {
      const { input } = waiting;
      waiting = null;
      await work(input);
    }
    running = false;
  }

  return (input) => {
    waiting = { input };
    if (!running) void drain();
  };
}
