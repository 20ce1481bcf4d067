"""Users' texts and tables, as the library's rows."""
