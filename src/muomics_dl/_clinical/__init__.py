"""Clinical variables: reading their text, and testing them against groups."""
