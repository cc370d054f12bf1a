"""VBench's dimensions. WorldAtlas's long-sequence metrics are four of these rules, applied to clips."""
