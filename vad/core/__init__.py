"""The detector and its settings: samples in, events out, with no clock and no audio I/O."""
