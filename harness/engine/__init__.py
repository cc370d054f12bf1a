"""The engine feeds a stream of frames to rules, and computes each signal that they read once."""
