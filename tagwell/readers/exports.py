from tagwell.writers.csv_rows import CsvWriter

__all__ = ["CsvWriter"]
