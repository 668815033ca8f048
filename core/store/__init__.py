"""The DuckDB store. Functions take an open transaction, and never use the network or train."""
