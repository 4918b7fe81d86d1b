"""Compiled loops. They check nothing: their callers pass contiguous arrays that fit together."""
