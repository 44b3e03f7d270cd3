"""Is this nodule malignant? Finds and outlines nodules in ultrasound, and judges each."""
