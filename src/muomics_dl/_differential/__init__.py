"""Feature-by-feature comparisons of groups. Patients are rows and features are columns."""
