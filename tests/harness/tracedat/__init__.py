"""Writes trace.dat files. It shares no code with flameline's reader, so each checks the other."""
