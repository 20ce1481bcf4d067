from ._tables import as_pandas, is_frame, is_instance, is_missing, keep_columns

__all__ = ["as_pandas", "is_frame", "is_instance", "is_missing", "keep_columns"]
