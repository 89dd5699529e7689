"""The match table: one row for each detection and each missed object, as a metric has counted them."""
