"""Tables of measurements: from text, workbooks and frames to modalities."""
