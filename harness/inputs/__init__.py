"""Inputs: cases, video decoding, masks, geometry."""
