"""Generated scenes with known motion, for the demo, for calibration and for checks."""
