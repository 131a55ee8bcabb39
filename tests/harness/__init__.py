"""What the command tests and the benchmarks share: a viewer client and a trace.dat writer."""
