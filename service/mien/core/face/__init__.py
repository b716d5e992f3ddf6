"""Finding faces, following them from frame to frame, and aligning them."""
