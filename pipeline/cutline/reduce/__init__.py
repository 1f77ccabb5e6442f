"""From ledger rows to day histograms and exact costs: the only stage that sees every row."""
