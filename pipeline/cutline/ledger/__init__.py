"""The row ledger: a clean Parquet copy of the columns Cutline uses from each input file."""
