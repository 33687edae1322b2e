"""Gene sets: matching features to them, and testing them."""
