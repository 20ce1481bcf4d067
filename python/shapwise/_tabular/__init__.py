"""Models of table rows: those that the library holds, and the user's own functions."""
