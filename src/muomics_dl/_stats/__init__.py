"""Statistics on arrays and frames."""
